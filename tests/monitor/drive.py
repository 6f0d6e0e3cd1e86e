"""Runs a random case through the monitor, and through the oracle."""

from functools import cache

from .generate import START, random_case
from .oracle import Oracle
from .variants import DirectMonitor

# Long enough for a batch to hold changes that happened at different times.
MAX_DELAY = 5


@cache
def expected(seed):
    policy, stream = random_case(seed)
    oracle = Oracle(policy, START, stream.records, stream.sets)
    for change in stream.changes:
        oracle.change(*change)
    oracle.advance(stream.end)
    return oracle.result()


def monitored(seed, backend, scheduler, meddle=lambda _monitor, change: change):
    """Return the reported episodes, each with the time at which it was reported.

    `meddle` may use the monitor before each change, and returns the change to make.
    """
    policy, stream = random_case(seed)
    monitor = DirectMonitor(
        START, backend=backend, scheduler=scheduler, max_delay=MAX_DELAY
    )
    joins = [(over, e) for over, members in stream.sets.items() for e in members]
    monitor.change(START, stream.records, joins)
    monitor.watch(policy)
    heard = []

    def listen():
        heard.extend((episode, monitor.now) for episode in monitor.reports)
        monitor.reports.clear()

    for planned in [*stream.changes, (stream.end, {}, [], [])]:
        now, *change = meddle(monitor, planned)
        while listen() or monitor.deadline <= now:
            monitor.advance(monitor.deadline)
        match change:
            case [records, [], []] if len(records) == 1 and all(records.values()):
                monitor.update(now, *records, *records.values())
            case [records, [move], []] | [records, [], [move]] if not records:
                monitor.move(now, *move, joins=bool(change[1]))
            case _:
                monitor.change(now, *change)
    monitor.flush()
    listen()
    return heard


def episodes(heard):
    ended, still_open = [], {}
    for episode, _ in heard:
        ids = tuple(episode.binding.values())
        entry = (ids, episode.start, episode.end, episode.reason)
        if episode.end is None:
            assert episode.carried == (episode.serial in still_open)
            still_open[episode.serial] = entry
        else:
            del still_open[episode.serial]
            ended.append(entry)
    return sorted([*ended, *still_open.values()], key=repr)
