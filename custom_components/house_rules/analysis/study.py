"""One analysis in progress: the rules, indexed, and what has been found so far."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property

from ..logic.formula import FALSE, Const, Field, Formula
from ..logic.policy import Policy
from ..logic.rewrite import rewriter
from .events import Cause, outside
from .findings import Finding
from .grounding import Instance
from .home import SUN, Home
from .rules import (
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
)
from .runs import Run, Way
from .solver import Solver, Undecided
from .state import State, fields_in


@dataclass(frozen=True, slots=True)
class Fault:
    """A finding, with what it takes to propose a fix."""

    finding: Finding
    #: The runs that show it.
    runs: tuple[Run, ...] = ()
    #: The commands with which they do it.
    commands: tuple[Command, ...] = ()
    #: Text that the user may have meant to write otherwise, each with a better one.
    typos: tuple[tuple[str, str], ...] = ()


class Study:
    """Answers "who writes this?" and "who listens to that?" without a search."""

    def __init__(
        self,
        home: Home,
        rules: Sequence[Rule],
        instances: Sequence[Instance],
        solver: Solver,
        focus: Iterable[Rule] | None = None,
    ) -> None:
        #: Races, overrides and dead rules that involve none of these may be skipped.
        self.focus = dict.fromkeys(rules if focus is None else focus)
        self.home, self.rules, self.solver = home, rules, solver
        self.by_key = {rule.key: rule for rule in rules}
        #: The state from which every story starts.
        self.root = State(home.derived)
        self.instances = list(instances)
        self.faults: list[Fault] = []
        self.gaps: list[Gap] = []
        self.ways = [Way(rule, start) for rule in rules for start in rule.starts]
        self.sources = cache(self._sources)
        self.fields = cache(self._fields)
        self.followers = cache(self._followers)
        self.set_off = cache(self._set_off)
        self.listeners: defaultdict[str, list[Way]] = defaultdict(list)
        self.writers: defaultdict[Field, list[Way]] = defaultdict(list)
        #: For each start, the fields that it may set, and how.
        self.writes: dict[Start, dict[Field, list[Write]]] = {}
        for way in self.ways:
            for source in self.sources(way.start):
                self.listeners[source].append(way)
            writes = self.writes[way.start] = {}
            for _, command in commands(way.start):
                for write in command.writes:
                    writes.setdefault(write.target, []).append(write)
            for field in writes:
                self.writers[field].append(way)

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

    def _followers(self, start: Start) -> list[Way]:
        """Return the ways that a start may trigger."""
        return [*{way: None for step in start.steps for way in self.set_off(step)}]

    def _set_off(self, step: Step) -> list[Way]:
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

    @cached_property
    def leaders(self) -> defaultdict[Start, list[Way]]:
        """The opposite of `followers`."""
        leaders = defaultdict(list)
        for way in self.ways:
            for follower in self.followers(way.start):
                leaders[follower.start].append(way)
        return leaders

    @cached_property
    def concerns(self) -> defaultdict[Field, list[Instance]]:
        """The instances of policies that each field has a say in."""
        concerns = defaultdict(list)
        for instance in self.instances:
            for field in self.fields(instance.broken):
                concerns[field].append(instance)
        return concerns

    @property
    def by_policy(self) -> dict[Policy, list[Instance]]:
        """The instances of each policy."""
        grouped = defaultdict(list)
        for instance in self.instances:
            grouped[instance.policy].append(instance)
        return grouped

    def event(self, way: Way, state: State | None = None) -> Cause:
        """Return an outside event that is to start a run."""
        return outside(state or self.root, self.sources(way.start), [way.start.trigger])

    def writing(self, fields: Iterable[Field]) -> list[Way]:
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

    @contextmanager
    def attempt(self, question: str, subject: Rule | Policy) -> Iterator[None]:
        """Note a question that turns out to be too hard, and go on to the next."""
        try:
            yield
        except Undecided, RecursionError:
            key = subject.key if isinstance(subject, Rule) else None
            self.gaps.append(Gap(f"Undecided: {question}", subject.location, key))


def commands(start: Start) -> Iterator[tuple[int, Command]]:
    """Yield each command, with the `Way.through` that it takes to get there."""
    through = 0
    for index, step in enumerate(start.steps):
        if isinstance(step, Wait):
            through = index + 1
        elif isinstance(step, Command):
            yield through, step


def distances(
    ways: Iterable[Way], neighbours: Callable[[Start], Iterable[Way]], limit: int
) -> dict[Way, int]:
    """Return the ways that are within some steps of others, with how many."""
    found = dict.fromkeys(ways, 0)
    frontier = [*found]
    for distance in range(1, limit + 1):
        reached = (near for way in frontier for near in neighbours(way.start))
        frontier = [way for way in dict.fromkeys(reached) if way not in found]
        found |= dict.fromkeys(frontier, distance)
    return found
