"""Decides from timelines, by the definitions of the kinds, which faults a home has."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

from custom_components.house_rules.model.configuration import Configuration

from .breaches import breaches
from .homes import Fact
from .outline import Outline
from .trials import Explorer, Run, Trial, Write, lasting_simulation
from .verdicts import BREACHES, CLASHES, KINDS, Fault, Look, Verdict


async def judge(
    home: Configuration,
    outline: Outline,
    policies: Mapping[str, Sequence[Fact]],
    look: Look,
    kinds: Collection[str] = KINDS,
) -> Verdict:
    """Look for some kinds of fault. This is a job for the sandbox."""
    async with lasting_simulation(home) as s:
        assert not s.timeline.gaps, s.timeline.gaps
        explorer = Explorer(s, outline, look)
        faults: set[Fault] = set()
        trials: list[Trial] = []
        if {*kinds} & {*CLASHES}:
            trials = [trial async for trial in explorer.together()]
            faults = {f for trial in trials for find in _FINDERS for f in find(trial)}
        if look.unusual and (spinning := _spinning(trials)):
            async for trial in explorer.together(muted=spinning):
                faults.update(replace(f, excuse="behind a loop") for f in _loops(trial))
        alone: dict[str, list[Trial]] = {}
        if {*kinds} & {*BREACHES}:
            at_stake = {fact.entity for facts in policies.values() for fact in facts}
            for key in outline.keys:
                if at_stake & outline.sets[key]:
                    alone[key] = [trial async for trial in explorer.alone(key)]
            faults.update(breaches(outline, policies, explorer.values, alone))
        for key in outline.keys if "dead_rule" in kinds else ():
            reached = _lines(key, [*trials, *alone.get(key, ())])
            if key not in alone:
                async for trial in explorer.alone(key):
                    if not any(
                        _dead(outline, key, reached := reached | _lines(key, [trial]))
                    ):
                        break
            doubtful = set()
            if look.unusual:
                doubtful = _lines(key, [t async for t in explorer.far_fetched(key)])
            sure = {*_dead(outline, key, reached | doubtful)}
            faults.update(
                fault if fault in sure else replace(fault, excuse="far-fetched")
                for fault in _dead(outline, key, reached)
            )
        errors = {m.data["message"] for m in s.timeline.of_kind("error")}
        return Verdict(
            frozenset(faults),
            explorer.count,
            explorer.exhaustive,
            tuple(sorted(errors)),
        )


def _last_words(run: Run, second: int) -> dict[str, Write]:
    return {write.entity: write for write in run.writes if write.second == second}


def _races(trial: Trial) -> Iterator[Fault]:
    """Whatever a run can set off, an outside event can too. So only those count."""
    started = (run for run in trial.runs if run.parent is None)
    for one, other in combinations(started, 2):
        if one.key != other.key and one.second == other.second:
            mine, theirs = (_last_words(run, run.second) for run in (one, other))
            for entity in mine.keys() & theirs:
                if mine[entity].state != theirs[entity].state:
                    yield Fault("race", tuple(sorted((one.key, other.key))), entity)


def _loops(trial: Trial) -> Iterator[Fault]:
    """Yield each set of automations that still set each other off at the end."""
    late = [] if trial.settled else trial.runs[len(trial.runs) // 2 :]
    links = {(run.parent.key, run.key) for run in late if run.parent}
    keys = sorted({key for key, _ in links})
    subsets = [c for n in range(len(keys)) for c in combinations(keys, n + 1)]
    cycles = [
        participants for participants in subsets if _is_cycle(participants, links)
    ]
    for participants in cycles:
        inside = any({*participants} < {*other} for other in cycles)
        yield Fault(
            "loop", participants, "".join(keys), "part of a loop" if inside else None
        )


def _spinning(trials: Iterable[Trial]) -> set[str]:
    """Return the automations that loop so fast that no delay of another ever ends."""
    stuck = (
        t for t in trials if not t.settled and t.runs[-1].second == t.runs[0].second
    )
    return {key for trial in stuck for f in _loops(trial) for key in f.automations}


def _is_cycle(participants: Sequence[str], links: set[tuple[str, str]]) -> bool:
    paths = {link for link in links if {*link} <= {*participants}}
    for middle in participants:
        paths |= {(a, d) for a, b in paths for c, d in paths if b == c == middle}
    return len(paths) == len(participants) ** 2


def _overrides(trial: Trial) -> Iterator[Fault]:
    for last in trial.runs:
        chain, theirs = [last], _last_words(last, last.second)
        while (first := chain[0].parent) and chain[0].second == last.second:
            mine = _last_words(first, last.second)
            steps = {w.line for w in first.writes if _is_spark(w, chain[0])}
            set_off = {w.entity for w in first.writes if w.line in steps}
            chain.insert(0, first)
            if len(chain) > _LONGEST_CHAIN:
                break
            for entity in mine.keys() & theirs & set_off:
                old, new = mine[entity], theirs[entity]
                if old.state != new.state and old.index < new.index:
                    keys = tuple(run.key for run in chain)
                    yield Fault("override", keys, entity, _excuse(trial, last, entity))


def _is_spark(write: Write, run: Run) -> bool:
    """Return whether a write of its parent may be what triggered a run."""
    matches = write.entity in run.source and run.saw in (None, write.state)
    return matches and write.second == run.second


def _excuse(trial: Trial, last: Run, entity: str) -> str | None:
    if not trial.settled:
        return "never settles"
    if entity.startswith("input_") and entity in last.source:
        return "push button"
    return None


def _lines(key: str, trials: Iterable[Trial]) -> set[int]:
    return {n for t in trials for run in t.runs if run.key == key for n in run.lines}


def _dead(outline: Outline, key: str, reached: set[int]) -> Iterator[Fault]:
    """Yield an automation that never ran, or else the outermost such parts of it."""
    if not reached:
        yield Fault("dead_rule", (key,))
    for part in outline.parts[key]:
        if part.first not in reached:
            excuse = "taken as meant" if part.spare else None
            excuse = excuse if part.gate in reached else "inside a dead part"
            yield Fault("dead_rule", (key,), str(part.line), excuse)


_FINDERS = (_races, _loops, _overrides)
#: That of `docs/limits.md`.
_LONGEST_CHAIN = 5
