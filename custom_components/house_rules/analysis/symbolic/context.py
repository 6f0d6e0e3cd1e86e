"""The shared state of one analysis: indexes of the rules, and the faults so far."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import Any

from ...logic.build import all_of
from ...logic.formula import FALSE, Const, Field, Formula, Held, Opaque, walk
from ...logic.polarity import conjuncts
from ...logic.policy import Policy
from ...logic.rewrite import rewriter
from ..home_protocol import SUN, HomeFacts
from ..iteration import group_by, index_by
from ..memo import NO_MEMO, Memo
from ..node_edits import NodeEdit, Remedy
from ..report.dead_parts import DeadPart
from ..report.findings import Finding
from ..rules import (
    BEFORE,
    Command,
    Gap,
    Pinned,
    Rule,
    Signal,
    Step,
    TimeMark,
    TriggerPath,
    Wait,
    Write,
    element_of,
    fields_read,
    reading,
    unpinned,
)
from ..solver import Solver, Undecided
from ..solver.budget import UNLIMITED, current_share, share_of, spend
from .events import TriggeringEvent, outside
from .grounding import Instance
from .runs import EntryPath, SymbolicRun
from .state import State, fields_in

#: The work that one question may do. See `solver.budget` for the unit.
SHARE = 15_000_000
#: After this many undecided questions, each of the rest gets a smaller share.
MOST_UNDECIDED = 3
SMALLER_SHARE = SHARE // 10
#: What a result of `compared` costs its caller, who must not depend on the true cost.
_COMPARED_WORK = 20_000
_ENTITY_ID = re.compile(r"(?=\b([a-z_]+\.[a-z0-9_]+))")


@dataclass(frozen=True, slots=True)
class Fault:
    """A finding, with the runs and commands that are needed to propose a fix."""

    finding: Finding
    #: The runs that show the fault.
    runs: tuple[SymbolicRun, ...] = ()
    #: The commands with which those runs cause it.
    commands: tuple[Command, ...] = ()
    #: Of a dead rule, the ways to mend it, the best first.
    remedies: tuple[Remedy, ...] = ()
    #: Of a dead rule, its dead parts.
    parts: tuple[DeadPart, ...] = ()
    #: What it has in common with the faults that may be shown as one with it.
    cause: Hashable = None
    #: Alternatives to be tried first: an automation's key, and some edits of it.
    edits: tuple[tuple[str, *tuple[NodeEdit, ...]], ...] = ()
    #: A script, and a mode for it that may be the cure.
    script_mode: tuple[str, str] | None = None

    def __hash__(self) -> int:
        return hash((self.finding.summary, self.runs))


class AnalysisContext:
    """The state of one analysis: rules and policies, indexed, and the faults so far.

    Its memo watches the indexes. So work that is done through `once`, and that reads
    only its arguments and this context, is redone only when its inputs change.
    """

    def __init__(
        self,
        home: HomeFacts,
        rules: Sequence[Rule],
        instances: Sequence[Instance],
        solver: Solver,
        focus: Iterable[Rule] | None = None,
        memo: Memo = NO_MEMO,
    ) -> None:
        self.home, self.solver, self.memo = home, solver, memo
        #: The state from which every witness starts.
        self.root = State(home.derived)
        #: Races, overrides and dead rules that involve none of these may be skipped.
        self.focus = dict.fromkeys(rules if focus is None else focus)

        # Nothing watches these, so use them to choose work, never inside `once`.
        self.rules = rules
        self.faults: list[Fault] = []
        self.gaps: list[Gap] = []
        self.paths: list[EntryPath] = []
        self._largest_share = SHARE

        self.paths_of: dict[Rule, list[EntryPath]] = {}
        #: For each start, the fields that it may set, and how.
        self.writes: dict[TriggerPath, dict[Field, list[Write]]] = {}
        for rule in rules:
            self.paths_of[rule], writes = memo.once(
                (_paths, rule), partial(_paths, rule)
            )
            self.paths += self.paths_of[rule]
            self.writes |= writes

        self.by_key = memo.view("rules", {rule.key: rule for rule in rules})
        self.sources = memo.watch("sources", self._sources)
        self.fields = memo.watch("fields", self._fields)
        self.followers = self._kept("followers", self._followers)
        self.triggered_by = self._kept("triggered by", self._triggered_by)
        self._compared = memo.watch("result", self._in_own_share)
        self.found_with = memo.watch("found with", self._found_with)
        read = cache(self._entities_read)
        #: Whether any automation looks at an entity, to decide or to compute a value.
        self.is_read = memo.watch("is read", lambda entity: entity in read())
        listeners = index_by(self.paths, lambda path: self.sources(path.start))
        self.listeners = memo.view("listeners", listeners)
        writers = index_by(self.paths, lambda path: self.writes[path.start])
        self.writers = memo.view("writers", writers)
        led = index_by(self.paths, lambda path: self.followers(path.start))
        #: The opposite of `followers`.
        self.leaders = memo.view(
            "leaders", {w.start: led.get(w, []) for w in self.paths}
        )
        self.set_instances(instances)

    def _kept[K: Hashable, V](
        self, topic: str, ask: Callable[[K], V]
    ) -> Callable[[K], V]:
        """Return a watched function whose answers are kept for the next analysis."""
        memo = self.memo
        return memo.watch(topic, lambda k: memo.once((topic, k), partial(ask, k)))

    def set_instances(self, instances: Sequence[Instance]) -> None:
        """Set the policy instances to analyse. Call this before trying any run."""
        self.instances = instances
        concerns = index_by(instances, lambda instance: self.fields(instance.broken))
        #: The instances of policies that read each field.
        self.concerns = self.memo.view("concerns", concerns)

    def once[*A, T](
        self, work: Callable[[AnalysisContext, *A], T], *arguments: *A
    ) -> T:
        """Return `work(self, *arguments)`, from the last analysis if it still holds.

        Inside an `attempt`, it may raise `Undecided`, which is remembered too.
        """
        outer, largest = current_share(), self._share_size
        size = UNLIMITED if outer.size == UNLIMITED else largest

        def recorded() -> tuple[list[T], list[Gap], int]:
            earlier = self.gaps, self._largest_share
            self.gaps, self._largest_share = (gaps := list[Gap]()), largest
            results = []
            try:
                with share_of(size) as share, suppress(Undecided):
                    results.append(work(self, *arguments))
            finally:
                self.gaps, self._largest_share = earlier
            return results, gaps, share.spent

        spend(1)
        before = outer.spent
        results, gaps, spent = self.memo.once(
            (work, size, largest, *arguments), recorded
        )
        outer.spent = before + spent
        self.gaps += gaps
        if not results:
            raise Undecided
        return results[0]

    def compared[*A, T](
        self, work: Callable[[AnalysisContext, *A], T], *arguments: *A
    ) -> T:
        """Return what `once` does, for work that reads much and answers little.

        The caller is redone only if the result differs, not whenever the work is.
        """
        share = current_share()
        before = share.spent
        result: T = self._compared((work, *arguments))
        share.spent = before
        spend(_COMPARED_WORK)
        return result

    def _in_own_share(self, call: tuple[Any, ...]) -> Any:
        outer = self.gaps, self._largest_share
        self.gaps, self._largest_share = [], SHARE
        try:
            with share_of(SHARE):
                return self.once(*call)
        finally:
            self.gaps, self._largest_share = outer

    @property
    def _share_size(self) -> int:
        """The work that the next question may do."""
        is_short = sum(gap.undecided for gap in self.gaps) >= MOST_UNDECIDED
        return SMALLER_SHARE if is_short else self._largest_share

    def close(self) -> None:
        """Free everything, which a memoised fault would keep alive via its runs."""
        vars(self).clear()

    def _sources(self, start: TriggerPath) -> tuple[str, ...]:
        """Return a trigger's sources, and the members of the groups among them."""
        own = start.trigger.sources
        states = (self.root.value(reading(s)) for s in own if self.home.derived(s))
        members = (element_of(field) for state in states for field in fields_in(state))
        moments = ("sun:sunrise+0", "sun:sunset+0") if SUN in own else ()
        return tuple(dict.fromkeys((*own, *members, *moments)))

    def _fields(self, formula: Formula) -> tuple[Field, ...]:
        """Return the fields that decide a formula, with groups as their members."""
        return fields_in(self.root.value(formula))

    def _entities_read(self) -> set[str]:
        return set[str]().union(
            *(
                self.memo.once((_read_by, rule), partial(_read_by, self, rule))
                for rule in self.rules
            )
        )

    def _followers(self, start: TriggerPath) -> list[EntryPath]:
        """Return the paths that a start may trigger."""
        paths = (path for step in start.steps for path in self._triggered_by(step))
        return [*dict.fromkeys(paths)]

    def _triggered_by(self, step: Step) -> list[EntryPath]:
        """Return the paths that a step may trigger, judging only by what it sets."""
        if isinstance(step, Signal):
            return self.listeners.get(step.source, [])
        writes = step.writes if isinstance(step, Command) else ()
        entities = dict.fromkeys(write.entity for write in writes)
        paths = {path: None for e in entities for path in self.listeners.get(e, ())}
        if not paths:
            return []
        sure: dict[Formula, Formula] = {
            w.target: w.value for w in writes if isinstance(w.value, Const)
        }
        after = rewriter(lambda node: sure.get(node, node))
        return [path for path in paths if after(path.trigger.fires) is not FALSE]

    @property
    def by_policy(self) -> dict[Policy, list[Instance]]:
        """The instances of each policy."""
        return group_by(self.instances, lambda instance: instance.policy)

    def event(self, path: EntryPath, state: State | None = None) -> TriggeringEvent:
        """Return an outside event that may start a path."""
        return outside(state or self.root, self.sources(path.start), [path.trigger])

    def writing(self, fields: Iterable[Field]) -> list[EntryPath]:
        """Return the paths that may set any of some fields."""
        found = (path for field in fields for path in self.writers.get(field, ()))
        return list(dict.fromkeys(found))

    def reread(self, steps: Sequence[Step], *formulas: Formula) -> set[Field]:
        """Return the fields that formulas read at the moments that some steps name."""
        moments = {step.name for step in steps if isinstance(step, TimeMark)}
        return {
            field
            for node in walk(*formulas)
            if isinstance(node, Pinned) and node.moment in moments
            for field in self.fields(node.reading)
        }

    def are_exclusive(self, one: Rule, other: Rule) -> bool:
        """Return whether some automation enables one rule and disables the other."""
        switches = reading(one.entity_id), reading(other.entity_id)
        return one is not other and any(
            {mine.value, theirs.value} == {Const("on"), Const("off")}
            for path in self.writers.get(switches[0], ())
            for mine in self.writes[path.start][switches[0]]
            for theirs in self.writes[path.start].get(switches[1], ())
        )

    def found(self, *kinds: str) -> list[Finding]:
        """Return the findings of some kinds, so far."""
        return [fault.finding for fault in self.faults if fault.finding.kind in kinds]

    def _found_with(self, question: tuple[str, tuple[str, ...]]) -> list[Finding]:
        """Return an automation's findings of some kinds already searched for."""
        key, kinds = question
        return [finding for finding in self.found(*kinds) if key in finding.automations]

    @contextmanager
    def attempt(self, question: str, subject: Rule | Policy) -> Iterator[None]:
        """Give a question its share of work. If it reaches a limit, record a gap."""
        try:
            with share_of(self._share_size):
                yield
        except Undecided, RecursionError:
            key = subject.key if isinstance(subject, Rule) else None
            cause = f"A limit was reached: {question}"
            self.gaps.append(Gap(cause, subject.location, key, undecided=True))


def _paths(
    rule: Rule,
) -> tuple[list[EntryPath], dict[TriggerPath, dict[Field, list[Write]]]]:
    """Return a rule's part of the indexes `paths` and `writes`."""
    writes: dict[TriggerPath, dict[Field, list[Write]]] = {
        start: {} for start in rule.starts
    }
    for start in rule.starts:
        for _, command in commands(start):
            for write in command.writes:
                writes[start].setdefault(write.target, []).append(write)
    return [EntryPath(rule, start) for start in rule.starts], writes


def _read_by(analysis: AnalysisContext, rule: Rule) -> set[str]:
    """Return the entities that a rule listens to or reads, even in opaque parts."""
    found = {source for start in rule.starts for source in analysis.sources(start)}
    for node in map(unpinned, walk(*(f for s in rule.starts for f in _formulas(s)))):
        if isinstance(node, Opaque):
            found.update(_ENTITY_ID.findall(node.source))
        if isinstance(node, Field | Opaque | Held):
            found.update(map(element_of, analysis.fields(node)))
    return {source.removeprefix("at:").partition("+")[0] for source in found}


def commands(start: TriggerPath) -> Iterator[tuple[int, Command]]:
    """Yield each command, with the `EntryPath.through` needed to reach it."""
    through = 0
    for index, step in enumerate(start.steps):
        if isinstance(step, Wait):
            through = index + 1
        elif isinstance(step, Command):
            yield through, step


@lru_cache(maxsize=1 << 11)
def readings(start: TriggerPath) -> Sequence[Field]:
    """Return the fields that a start's trigger, conditions, guards and writes read."""
    return fields_read(*_formulas(start))


def _formulas(start: TriggerPath) -> list[Formula]:
    guards = (s.guard for s in start.steps if isinstance(s, Command | Signal))
    writes = [write for _, command in commands(start) for write in command.writes]
    values = (part for write in writes for part in (write.value, write.when))
    return [start.trigger.fires, start.condition, *guards, *values]


def present_tests(start: TriggerPath, steps: Iterable[Step]) -> list[Formula]:
    """Return what must be true of the present for a start to take some steps."""
    needs = [start.trigger.fires, start.condition, *(step.guard for step in steps)]
    return [
        rewriter(unpinned)(test)
        for test in conjuncts(all_of(needs))
        if not any(isinstance(n, Pinned) and n.moment == BEFORE for n in walk(test))
    ]


def distances(
    paths: Iterable[EntryPath],
    neighbours: Callable[[TriggerPath], Iterable[EntryPath]],
    limit: int,
) -> dict[EntryPath, int]:
    """Return the paths within `limit` hops of some others, with their distances."""
    found = dict.fromkeys(paths, 0)
    frontier = [*found]
    for distance in range(1, limit + 1):
        reached = (near for path in frontier for near in neighbours(path.start))
        frontier = [path for path in dict.fromkeys(reached) if path not in found]
        found |= dict.fromkeys(frontier, distance)
    return found
