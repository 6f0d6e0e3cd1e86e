"""One analysis in progress: the rules, indexed, and what has been found so far."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from ...logic.formula import FALSE, Const, Field, Formula, walk
from ...logic.policy import Policy
from ...logic.rewrite import rewriter
from ..home_protocol import SUN, HomeFacts
from ..memo import NO_MEMO, Memo
from ..report.findings import Finding
from ..rules import (
    Command,
    Gap,
    Rule,
    Signal,
    Start,
    Step,
    Wait,
    Write,
    element_of,
    reading,
    unpinned,
)
from ..solver import Solver, Undecided
from .events import TriggeringEvent, outside
from .grounding import Instance
from .runs import EntryPath, SymbolicRun
from .state import State, fields_in


@dataclass(frozen=True, slots=True)
class Fault:
    """A finding, with what it takes to propose a fix."""

    finding: Finding
    #: The runs that show it.
    runs: tuple[SymbolicRun, ...] = ()
    #: The commands with which they do it.
    commands: tuple[Command, ...] = ()
    #: Text that the user may have meant to write otherwise, each with a better one.
    typos: tuple[tuple[str, str], ...] = ()

    def __hash__(self) -> int:
        return hash((self.finding.summary, self.runs))


class AnalysisContext:
    """Answers "who writes this?" and "who listens to that?" without a search.

    Its memo watches every answer. So work that is done through `once`, and that asks
    the study for all that is not among its arguments, is redone only when it must be.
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
        #: The state from which every story starts.
        self.root = State(home.derived)
        #: Races, overrides and dead rules that involve none of these may be skipped.
        self.focus = dict.fromkeys(rules if focus is None else focus)

        # Nothing watches these, so they are for choosing work, and not for doing it.
        self.rules = rules
        self.faults: list[Fault] = []
        self.gaps: list[Gap] = []
        self.ways: list[EntryPath] = []

        self.ways_of: dict[Rule, list[EntryPath]] = {}
        #: For each start, the fields that it may set, and how.
        self.writes: dict[Start, dict[Field, list[Write]]] = {}
        for rule in rules:
            self.ways_of[rule], writes = memo.once((_ways, rule), partial(_ways, rule))
            self.ways += self.ways_of[rule]
            self.writes |= writes

        self.by_key = memo.view("rules", {rule.key: rule for rule in rules})
        self.sources = memo.watch("sources", self._sources)
        self.fields = memo.watch("fields", self._fields)
        self.followers = memo.watch("followers", self._followers)
        self.set_off = memo.watch("set off", self._set_off)
        self.found_with = memo.watch("found with", self._found_with)
        listeners = _index(self.ways, lambda way: self.sources(way.start))
        self.listeners = memo.view("listeners", listeners)
        writers = _index(self.ways, lambda way: self.writes[way.start])
        self.writers = memo.view("writers", writers)
        led = _index(self.ways, lambda way: self.followers(way.start))
        #: The opposite of `followers`.
        self.leaders = memo.view(
            "leaders", {w.start: led.get(w, []) for w in self.ways}
        )
        self.consider(instances)

    def consider(self, instances: Sequence[Instance]) -> None:
        """Take these as the instances of the policies, before any run is tried."""
        self.instances = instances
        concerns = _index(instances, lambda instance: self.fields(instance.broken))
        #: The instances of policies that each field has a say in.
        self.concerns = self.memo.view("concerns", concerns)

    def once[*A, T](
        self, work: Callable[[AnalysisContext, *A], T], *arguments: *A
    ) -> T:
        """Return `work(self, *arguments)`, from the last analysis if it still holds."""

        def with_gaps() -> tuple[T, list[Gap]]:
            earlier, self.gaps = self.gaps, []
            try:
                return work(self, *arguments), self.gaps
            finally:
                self.gaps = earlier

        result, gaps = self.memo.once((work, *arguments), with_gaps)
        self.gaps += gaps
        return result

    def close(self) -> None:
        """Let go of everything: a fault in a memo would keep it all, through a run."""
        vars(self).clear()

    def _sources(self, start: Start) -> tuple[str, ...]:
        """Return a trigger's sources, and the members of the groups among them."""
        own = start.trigger.sources
        states = (self.root.value(reading(s)) for s in own if self.home.derived(s))
        members = (element_of(field) for state in states for field in fields_in(state))
        moments = ("sun:sunrise+0", "sun:sunset+0") if SUN in own else ()
        return tuple(dict.fromkeys((*own, *members, *moments)))

    def _fields(self, formula: Formula) -> tuple[Field, ...]:
        """Return the fields that decide a formula, with groups as their members."""
        return fields_in(self.root.value(formula))

    def _followers(self, start: Start) -> list[EntryPath]:
        """Return the ways that a start may trigger."""
        return [*{way: None for step in start.steps for way in self.set_off(step)}]

    def _set_off(self, step: Step) -> list[EntryPath]:
        """Return the ways that a step may trigger, going by what it sets alone."""
        if isinstance(step, Signal):
            return self.listeners.get(step.source, [])
        writes = step.writes if isinstance(step, Command) else ()
        sure: dict[Formula, Formula] = {
            w.target: w.value for w in writes if isinstance(w.value, Const)
        }
        after = rewriter(lambda node: sure.get(node, node))
        entities = dict.fromkeys(write.entity for write in writes)
        ways = {way: None for e in entities for way in self.listeners.get(e, ())}
        return [way for way in ways if after(way.start.trigger.fires) is not FALSE]

    @property
    def by_policy(self) -> dict[Policy, list[Instance]]:
        """The instances of each policy."""
        grouped = defaultdict(list)
        for instance in self.instances:
            grouped[instance.policy].append(instance)
        return grouped

    def event(self, way: EntryPath, state: State | None = None) -> TriggeringEvent:
        """Return an outside event that is to start a run."""
        return outside(state or self.root, self.sources(way.start), [way.start.trigger])

    def writing(self, fields: Iterable[Field]) -> list[EntryPath]:
        """Return the ways that may set any of some fields."""
        found = (way for field in fields for way in self.writers.get(field, ()))
        return list(dict.fromkeys(found))

    def take_turns(self, one: Rule, other: Rule) -> bool:
        """Return whether an automation enables one of two as it disables the other."""
        switches = reading(one.entity_id), reading(other.entity_id)
        return one is not other and any(
            {mine.value, theirs.value} == {Const("on"), Const("off")}
            for way in self.writers.get(switches[0], ())
            for mine in self.writes[way.start][switches[0]]
            for theirs in self.writes[way.start].get(switches[1], ())
        )

    def found(self, *kinds: str) -> list[Finding]:
        """Return the findings of some kinds, so far."""
        return [fault.finding for fault in self.faults if fault.finding.kind in kinds]

    def _found_with(self, question: tuple[str, tuple[str, ...]]) -> list[Finding]:
        """Return an automation's findings of some kinds, whose search is over."""
        key, kinds = question
        return [finding for finding in self.found(*kinds) if key in finding.automations]

    @contextmanager
    def attempt(self, question: str, subject: Rule | Policy) -> Iterator[None]:
        """Note a question that turns out to be too hard, and go on to the next."""
        try:
            yield
        except Undecided, RecursionError:
            key = subject.key if isinstance(subject, Rule) else None
            cause = f"A limit was reached: {question}"
            self.gaps.append(Gap(cause, subject.location, key, undecided=True))


def _index[K, V](
    items: Iterable[V], keys: Callable[[V], Iterable[K]]
) -> dict[K, list[V]]:
    """Return some items under each of their keys."""
    index: dict[K, list[V]] = {}
    for item in items:
        for key in keys(item):
            index.setdefault(key, []).append(item)
    return index


def _ways(rule: Rule) -> tuple[list[EntryPath], dict[Start, dict[Field, list[Write]]]]:
    """Return a rule's part of the indexes `ways` and `writes`."""
    writes: dict[Start, dict[Field, list[Write]]] = {start: {} for start in rule.starts}
    for start in rule.starts:
        for _, command in commands(start):
            for write in command.writes:
                writes[start].setdefault(write.target, []).append(write)
    return [EntryPath(rule, start) for start in rule.starts], writes


def commands(start: Start) -> Iterator[tuple[int, Command]]:
    """Yield each command, with the `EntryPath.through` that it takes to get there."""
    through = 0
    for index, step in enumerate(start.steps):
        if isinstance(step, Wait):
            through = index + 1
        elif isinstance(step, Command):
            yield through, step


def readings(start: Start) -> list[Field]:
    """Return what decides whether a start goes on, and what it sets."""
    guards = (s.guard for s in start.steps if isinstance(s, Command | Signal))
    writes = [write for _, command in commands(start) for write in command.writes]
    values = (part for write in writes for part in (write.value, write.when))
    nodes = walk(start.trigger.fires, start.condition, *guards, *values)
    return [node for node in map(unpinned, nodes) if isinstance(node, Field)]


def distances(
    ways: Iterable[EntryPath],
    neighbours: Callable[[Start], Iterable[EntryPath]],
    limit: int,
) -> dict[EntryPath, int]:
    """Return the ways that are within some steps of others, with how many."""
    found = dict.fromkeys(ways, 0)
    frontier = [*found]
    for distance in range(1, limit + 1):
        reached = (near for way in frontier for near in neighbours(way.start))
        frontier = [way for way in dict.fromkeys(reached) if way not in found]
        found |= dict.fromkeys(frontier, distance)
    return found
