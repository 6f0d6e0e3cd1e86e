"""Chains the trials of single automations, to see which of them break a policy."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import permutations, product
from typing import Any

from .homes import Fact
from .outline import CLOCK, ORDER, Outline
from .trials import LATER, STRETCH_FROM, Run, States, Trial
from .verdicts import Fault

type Policies = Mapping[str, Sequence[Fact]]

_WAITS = "implied only by what happens in a wait"


@dataclass(frozen=True, slots=True)
class _Story:
    """Some runs, one after another, as far as the last one's end or a wait in it."""

    states: States
    #: The automation and line that last set each entity.
    authors: dict[str, tuple[str, int]]
    #: How each run was started.
    ways: tuple[tuple[str, Hashable], ...]
    #: Whether every policy held at first.
    lawful: bool
    #: The states from which the last run changed something, in its last instant.
    changes: tuple[tuple[str, str], ...] = ()
    #: Why it need not be reported, though it does happen.
    excuse: str | None = None
    #: How long each run has taken, and whether the home has changed meanwhile.
    seconds: tuple[tuple[int, bool], ...] = ()


def breaches(
    outline: Outline,
    policies: Policies,
    values: Mapping[str, Sequence[str]],
    alone: Mapping[str, Sequence[Trial]],
) -> Iterator[Fault]:
    """Yield each policy with each set of automations that breaks it."""
    starts = [
        dict(zip(values, each, strict=True)) for each in product(*values.values())
    ]
    blank = [
        _Story(s, {}, (), not any(_is_broken(f, s) for f in policies.values()))
        for s in starts
    ]
    started = {key: [t for t in trials if t.runs] for key, trials in alone.items()}
    for policy, facts in policies.items():
        suspects = [key for key in alone if _may_harm(started[key], facts)]
        stories: dict[tuple[str, ...], list[_Story]] = {(): blank}
        found: dict[frozenset[str], set[str | None]] = defaultdict(set)
        for size in range(1, len(facts) + 1):
            for participants in permutations(suspects, size):
                fewer = [found[some] for some in found if some < {*participants}]
                if any(None in excuses for excuses in fewer):
                    continue
                stories[participants] = _continued(
                    stories[participants[:-1]], started[participants[-1]], facts
                )
                for excuse in _proofs(
                    outline, stories[participants], participants, facts
                ):
                    found[frozenset(participants)].add(
                        "fewer may do" if fewer else excuse
                    )
        for guilty, excuses in found.items():
            kind = "violation" if len(guilty) == 1 else "joint_violation"
            yield from (Fault(kind, tuple(sorted(guilty)), policy, e) for e in excuses)


def _is_broken(facts: Sequence[Fact], states: States) -> bool:
    return all(fact.holds(states) for fact in facts)


def _roots(trial: Trial) -> list[Run]:
    return [run for run in trial.runs if run.parent is None]


def _may_harm(trials: Sequence[Trial], facts: Sequence[Fact]) -> bool:
    writes = (write for trial in trials for r in _roots(trial) for write in r.writes)
    return any(
        fact.entity == write.entity and fact.holds({write.entity: write.state})
        for write in writes
        for fact in facts
    )


def _proofs(
    outline: Outline,
    stories: Sequence[_Story],
    participants: Sequence[str],
    facts: Sequence[Fact],
) -> Iterator[str | None]:
    """Yield an excuse, or None, for each way in which some runs break a policy.

    Each has to write a fact, and their triggers and conditions to imply the rest.
    """
    alike: dict[tuple[Any, ...], list[_Story]] = defaultdict(list)
    for story in stories:
        authors = tuple(story.authors.get(fact.entity) for fact in facts)
        if {author[0] for author in authors if author} == {*participants}:
            alike[story.ways, authors, story.excuse, None].append(story)
            alike[story.ways, authors, _WAITS, story.seconds].append(story)
    for (ways, authors, excuse, _), group in alike.items():
        if not any(s.lawful and _is_broken(facts, s.states) for s in group):
            continue
        rest = [fact for fact, by in zip(facts, authors, strict=True) if not by]
        others = {
            s.states[f.entity] for s in group for f in rest if not f.holds(s.states)
        }
        if not others:
            meddled = _has_bystander(
                outline, [way[0] for way in ways], participants, facts
            )
            yield "a bystander runs first" if meddled else excuse
        elif others <= {"unavailable", "unknown"}:
            yield "implied, unless a state is lost"


def _has_bystander(
    outline: Outline,
    sources: Sequence[str],
    participants: Sequence[str],
    facts: Sequence[Fact],
) -> bool:
    """Return whether the way to a later run may start another that sets a fact."""
    events = {*sources[1:]}
    events |= STRETCH_FROM.keys() if events & STRETCH_FROM.keys() else set()
    woken = {key for event in events for key in outline.listeners.get(event, ())}
    return any(
        f.entity in outline.sets[key] for key in woken - {*participants} for f in facts
    )


def _continued(
    stories: Sequence[_Story], trials: Sequence[Trial], facts: Sequence[Fact]
) -> list[_Story]:
    """Return each story with each run that can come next, if it leaves a fact so."""

    @cache
    def by_states(names: tuple[str, ...]) -> dict[Hashable, list[_Story]]:
        index: dict[Hashable, list[_Story]] = defaultdict(list)
        for story in stories:
            index[tuple(story.states[name] for name in names)].append(story)
        return index

    longer: dict[Hashable, _Story] = {}
    for trial in trials:
        # Its trigger's entity may have come and gone since the last run.
        free = trial.stimulus[0] if stories and stories[0].ways else None
        names = tuple(
            n for n in trial.given if n not in (free, ORDER) and LATER not in n
        )
        for story in by_states(names)[tuple(trial.given[name] for name in names)]:
            for new in _stages(story, trial):
                if any(fact.entity in new.authors for fact in facts):
                    states, authors = new.states.values(), new.authors.items()
                    rest = new.ways, new.lawful, new.changes, new.excuse, new.seconds
                    longer[*states, *authors, rest] = new
    return [*longer.values()]


def _stages(story: _Story, trial: Trial) -> Iterator[_Story]:
    """Yield a story with one more run, as it is at each wait and at the end.

    One event may fire two triggers. Then each run counts for both.
    """
    (source, state), given = trial.stimulus, trial.given
    states, authors = {**story.states}, {**story.authors}
    follows = (source, given.get(source)) in story.changes and states[source] == state
    if state is not None and not follows:
        states[source] = state
        authors.pop(source, None)
    elif source in STRETCH_FROM:
        states[CLOCK] = STRETCH_FROM[source]
    later = {n.removeprefix(LATER): s for n, s in given.items() if LATER in n and s}
    roots, changed = _roots(trial), False
    turns = sorted((s, n) for n, run in enumerate(roots) for s in run.seconds)
    for second, position in turns:
        run = roots[position]
        if second > run.second:
            states |= later
            authors = {name: by for name, by in authors.items() if name not in later}
            later, changed = {}, changed or bool(later)
        changes, writes = [], [w for w in run.writes if w.second == second]
        for write in writes:
            if states[write.entity] != write.state:
                changes.append((write.entity, states[write.entity]))
            states[write.entity] = write.state
            authors[write.entity] = run.key, write.line
        for trigger in trial.fired | {run.trigger}:
            excuse = story.excuse if writes else "a later test implies the rest"
            if position or trigger != run.trigger:
                excuse = "another trigger fires too"
            ways = (*story.ways, (source, (trigger, follows)))
            seconds = (*story.seconds, (second - run.second, changed))
            rest = story.lawful, (*changes,), excuse, seconds
            yield _Story({**states}, {**authors}, ways, *rest)
