"""Collects the steps of one run, including those of its parallel branches."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from ...analysis.rules import (
    STARTED,
    Branch,
    Command,
    Gap,
    ScriptCall,
    Step,
    TimeMark,
    Wait,
    pin,
)
from ...logic import build
from ...logic.formula import TRUE, Const, Formula, Opaque
from ...logic.polarity import conjuncts
from ...model.configuration import Yaml
from ...model.errors import locate
from ..context.variable_values import pinned
from ..jinja.scope import Scope
from ..jinja.symbols import UNDEFINED, passes

#: The seconds assumed for a wait of unknown length, to put parallel steps in order.
_UNKNOWN_WAIT = 3600.0

#: The variables that only some steps or runs have, before they are set.
UNSET = dict.fromkeys(("repeat", "trigger", "wait"), UNDEFINED)

type Assignment = tuple[str, Any, Formula]
"""A variable's name, its new value, and the guard under which it gets that."""


@dataclass(slots=True)
class Frame:
    """A call frame: the variables and progress of one automation or script run."""

    scope: Scope
    #: The scripts and automations that were called to get here, each with its data.
    calls: tuple[tuple[str, Any], ...] = ()
    #: Those that are sure to be still running, since they wait for this one.
    running: tuple[str, ...] = ()
    #: The automation's own step that led here.
    origin: object = None
    #: The automation's entity id, in the outermost frame only.
    automation: str | None = None
    #: The variables that are worth working out; None for all.
    needed: frozenset[str] | None = None
    #: The test that no `stop` or timeout has ended it.
    alive: Formula = TRUE
    #: The test that all of its waits so far have finished.
    waited: Formula = TRUE
    #: Each assignment to a variable so far.
    assignments: list[Assignment] = field(default_factory=list)
    #: Each `stop` that gives a response, as an assignment to "response".
    responses: list[Assignment] = field(default_factory=list)
    #: The variables that a branch in parallel with the present one may set.
    shared: frozenset[str] = frozenset()

    def reaches(self, guard: Formula) -> Formula:
        """Return the test that the run gets to a step that is under a guard."""
        return build.all_of([guard, self.alive, self.waited])

    def needs(self, name: str) -> bool:
        """Return whether anything that the run does may depend on a variable."""
        return self.needed is None or name in self.needed

    def end(self, guard: Formula) -> None:
        """End the run if a guard is true."""
        self.alive = build.all_of([self.alive, build.negate(guard)])

    def assign(self, name: str, value: Any, guard: Formula) -> None:
        """Set a variable."""
        self.scope = self.scope.with_variables({name: value})
        self.assignments.append((name, value, guard))


@dataclass(frozen=True, slots=True)
class CallSite:
    """A calling step, with the frame that it runs in and its guard."""

    step: Yaml
    frame: Frame
    guard: Formula

    @property
    def origin(self) -> object:
        """The automation's own step that leads to it."""
        return self.frame.origin or self.step

    def given(self, test: Formula) -> CallSite:
        """Return this site under one more test."""
        return replace(self, guard=build.all_of([self.guard, test]))

    def command(self, action: str, **details: Any) -> Command:
        """Return a command that is given here."""
        place = locate(self.step)
        return Command(
            guard=self.guard,
            action=action,
            origin=self.origin,
            location=place,
            **details,
        )


class StepCollector:
    """The steps of one run so far, with rough times that put parallel ones in order."""

    def __init__(self) -> None:
        self._entries: list[tuple[float, Step]] = []
        self._moment: str | None = STARTED
        self.time = 0.0
        self.depth = 0
        self.gaps: dict[Gap, None] = {}
        self.calls: list[ScriptCall] = []

    def __len__(self) -> int:
        return len(self._entries)

    @property
    def steps(self) -> tuple[Step, ...]:
        """The steps, in the order in which they are taken."""
        return tuple(step for _, step in sorted(self._entries, key=lambda e: e[0]))

    @property
    def moment(self) -> str:
        """The name of the present moment, for pinning readings to it."""
        return self._moment or self.name_moment(f"step {len(self)}")

    def since(self, length: int) -> tuple[Step, ...]:
        """Return the steps that have been added since this had some length."""
        return tuple(step for _, step in self._entries[length:])

    def name_moment(self, name: str) -> str:
        """Give the present a name, and return it."""
        self._entries.append((self.time, TimeMark(name=name, depth=self.depth)))
        self._moment = name
        return name

    def add(self, step: Step) -> None:
        """Add the next step of the present thread."""
        if isinstance(step, Wait):
            self.time += step.seconds or _UNKNOWN_WAIT
        if not isinstance(step, Branch):
            self._moment = None
        nested = step if self.depth == step.depth else replace(step, depth=self.depth)
        self._entries.append((self.time, nested))

    def test(self, formula: Formula) -> Formula:
        """Return whether a condition passes at present. An error is a failure."""
        test = surely(formula)
        return test if isinstance(test, Const) else pin(self.moment, test)

    def value(self, symbol: Any) -> Any:
        """Return a symbol with the value that it has at present."""
        return pinned(self.moment, symbol)

    def unknown(self, variable: str) -> Any:
        """Return an opaque value for what a variable holds at present."""
        return self.value(Opaque("value", f"{{{{ {variable} }}}}", (), ()))

    def gap(self, cause: str, *at: object) -> None:
        """Note something that could not be modelled."""
        self.gaps[Gap(cause, locate(*at))] = None

    def unmodelled(self, action: str, cause: str, site: CallSite) -> None:
        """Add a call that may set anything, and its gap."""
        self.gap(cause, site.step)
        self.add(site.command(action, modelled=False))

    @contextmanager
    def thread(self) -> Iterator[None]:
        """Collect steps that start now, and that what follows does not wait for."""
        start, self._moment = self.time, None
        yield
        self.time, self._moment = start, None


def surely(test: Formula) -> Formula:
    """Return whether a condition passes, with its conjuncts kept apart."""
    return build.all_of(map(passes, conjuncts(test)))
