"""Turns a solver's model into a witness that a person or the sandbox can follow."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from ...logic import fields
from ...logic.formula import Clock, Field, Formula, Value
from ...logic.policy import Location, Policy
from ..home_protocol import HomeFacts
from ..report import wording
from ..report.findings import Certainty, Finding, Kind, States, Witness, WitnessEvent
from ..rules import (
    PARENT,
    USER,
    Age,
    Command,
    Pinned,
    Wait,
    element_of,
    is_entity,
)
from ..solver import Model
from .events import TriggeringEvent, is_timed
from .runs import Effect, SymbolicRun
from .state import MOVING, NOW, TIME

RESPONSE = "response:"
#: The prefixes of sources that are not events, and so cannot end a wait.
_NOT_EVENTS = (RESPONSE, "wait:")
_PAST = {
    *(fields.LAST_CHANGED, fields.RAW_LAST_CHANGED, fields.LAST_UPDATED, PARENT),
    fields.ATTRIBUTE + "last_triggered",
}


class WitnessBuilder:
    """A builder of the witness for a sequence of runs under one solver model.

    `meanwhile` is a run that takes place during the last wait of the first.
    """

    def __init__(
        self,
        home: HomeFacts,
        model: Model,
        runs: Sequence[SymbolicRun],
        about: Collection[Field],
        claims: Iterable[Formula],
        meanwhile: SymbolicRun | None = None,
    ) -> None:
        self._meanwhile = meanwhile
        self._all_runs = [*runs, meanwhile] if meanwhile else runs
        self._home, self._model, self._runs, self._about = home, model, runs, about
        #: By the moment that they are pinned to, the unknowns that matter.
        self._unknowns: defaultdict[str, dict[Formula, Value]] = defaultdict(dict)
        for leaf in model.reasons(claims):
            if isinstance(leaf, Pinned):
                self._unknowns[leaf.moment][leaf.reading] = model.value(leaf)
            else:
                self._unknowns[""][leaf] = model.value(leaf)
        for run in runs[1:]:
            self._backdate(run.cause)

    def _backdate(self, cause: TriggeringEvent) -> None:
        """Drop changes before an event that the earlier state can already satisfy."""
        changes = self._unknowns[f"before {cause.label}"]
        for leaf, value in [*changes.items()]:
            old = (cause.before.parent or cause.before).read(leaf)
            if old is leaf:
                known = self._unknowns[""].setdefault(leaf, value)
            else:
                known = self._model.value(old)
            if known == value:
                del changes[leaf]

    @property
    def certainty(self) -> Certainty:
        """`possible` if the model depends on anything opaque, else `certain`."""
        return "certain" if self._model.certain else "possible"

    @cached_property
    def commands(self) -> tuple[Command, ...]:
        """The commands that are carried out and that set a field of interest."""
        return tuple(
            effect.step
            for run in self._all_runs
            for effect in self._taken(run)
            if isinstance(effect.step, Command)
            and any(field in self._about for field in self._written(effect))
        )

    def locations(self, *policies: Policy) -> tuple[Location, ...]:
        """Return where its automations are, then its policies, then its commands."""
        places = [run.rule.location for run in self._all_runs]
        places += [policy.location for policy in policies]
        places += [command.location for command in self.commands]
        return tuple(dict.fromkeys(filter(None, places)))

    def finding(
        self, kind: Kind, automations: Iterable[str], summary: str, ending: str
    ) -> Finding:
        """Return a finding about the fields of interest, with this witness."""
        return Finding(
            kind=kind,
            summary=summary,
            certainty=self.certainty,
            automations=tuple(automations),
            entities=entities(self._about),
            locations=self.locations(),
            witness=self.witness(ending),
        )

    def witness(self, ending: str) -> Witness:
        """Return the witness, with a last sentence that says what is wrong."""
        start = self._unknowns[""]
        if any(map(is_timed, self._runs[0].path.trigger.sources)):
            start = {leaf: value for leaf, value in start.items() if leaf not in MOVING}
        events = tuple(self._events())
        opening = wording.facts(self._home, start)
        lines = [wording.sentence(f"at first {opening}")] if opening else []
        lines += [event.text for event in events]
        every = {k: v for some in self._unknowns.values() for k, v in some.items()}
        return Witness(
            start=states(start),
            events=events,
            answers={
                source.removeprefix(RESPONSE).partition(" ")[0]: data
                for source, data in _payloads(every).items()
                if source.startswith(RESPONSE)
            },
            needs_history=any(map(_is_history, every)),
            lines=(*lines, wording.sentence(ending)),
        )

    def _events(self) -> Iterator[WitnessEvent]:
        described = set()
        for run in self._runs:
            if run.cause.label and run.cause not in described:
                described.add(run.cause)
                yield from self._outside(run)
            yield from self._run(run)

    def _outside(self, run: SymbolicRun) -> Iterator[WitnessEvent]:
        trigger, label = run.path.trigger, run.cause.label
        if earlier := self._unknowns[f"before {label}"]:
            text = wording.sentence(f"later {wording.facts(self._home, earlier)}")
            yield WitnessEvent(type="outside", text=text, states=states(earlier))
        brought = self._unknowns[label]
        clock = _clock(self._unknowns[""] | brought)
        if (time := self._model.value(run.first.read(TIME))) is not None:
            clock["time"] = time
        before = {
            leaf: self._model.value(run.cause.before.read(leaf)) for leaf in brought
        }
        changed = states(brought)
        yield WitnessEvent(
            type="outside",
            text=wording.sentence(wording.event(self._home, trigger, before, brought)),
            states=changed,
            source=next(iter(changed or trigger.sources), None),
            data={
                k: v for data in _payloads(brought).values() for k, v in data.items()
            },
            clock=clock,
            seconds=trigger.hold or None,
        )

    def _run(self, run: SymbolicRun) -> Iterator[WitnessEvent]:
        written: dict[Field, Value] = {}
        for effect in self._taken(run):
            written |= self._written(effect)
            if isinstance(step := effect.step, Wait):
                yield self._writes(run, written)
                written = {}
                other = self._meanwhile
                if other and other is not run and effect.index + 1 == run.path.through:
                    yield from self._outside(other)
                    yield from self._run(other)
                changes = self._unknowns[effect.label]
                length = step.seconds if step.is_delay else None
                text = f"it waits {wording.duration(length) if length else 'a while'}"
                if meanwhile := wording.facts(self._home, changes):
                    text += f", after which {meanwhile}"
                events = _payloads(changes)
                source = next(
                    (s for s in events if not s.startswith(_NOT_EVENTS)), None
                )
                yield WitnessEvent(
                    type="wait",
                    text=wording.sentence(text),
                    states=states(changes),
                    source=source,
                    data=events[source] if source else {},
                    clock=_clock(changes),
                    seconds=step.seconds,
                    is_delay=step.is_delay,
                    automation=run.rule.key,
                )
        yield self._writes(run, written)

    def _writes(self, run: SymbolicRun, written: Mapping[Field, Value]) -> WitnessEvent:
        shown = {f: v for f, v in written.items() if f in self._about} or written
        activity = f"sets {wording.settings(self._home, shown)}" if shown else "runs"
        return WitnessEvent(
            type="run",
            text=f"{wording.named(run.rule)} {activity}.",
            states=states(written),
            automation=run.rule.key,
            trigger=run.path.trigger.id,
        )

    def _taken(self, run: SymbolicRun) -> list[Effect]:
        return [effect for effect in run.effects if self._model.value(effect.guard)]

    def _written(self, effect: Effect) -> dict[Field, Value]:
        writes = effect.step.writes if isinstance(effect.step, Command) else ()
        values = (
            (write.target, self._model.value(effect.after.read(write.target)))
            for write in writes
            if not write.incidental or write.target in self._about
        )
        return {field: value for field, value in values if value is not None}


def _clock(values: Mapping[Formula, Value]) -> dict[str, Value]:
    return {
        leaf.unit: value
        for leaf, value in values.items()
        if isinstance(leaf, Clock) and leaf.unit != "timestamp"
    }


def _payloads(values: Mapping[Formula, Value]) -> dict[str, dict[str, Value]]:
    """Return, by source, event data, action responses and who changed an entity."""
    found: dict[str, dict[str, Value]] = {}
    for leaf, value in values.items():
        if isinstance(leaf, Field) and not is_entity(source := element_of(leaf)):
            found.setdefault(source, {})[leaf.name.partition(".")[2]] = value
        elif isinstance(leaf, Field) and leaf.name == USER and value is not None:
            found.setdefault(source, {})["@user_id"] = value
    return found


def _is_history(leaf: Formula) -> bool:
    if isinstance(leaf, Field):
        return leaf.name in _PAST
    return isinstance(leaf, Age) or leaf is NOW


def states[R: Formula](values: Mapping[R, Value]) -> States:
    """Return the states and attributes among some readings, by entity."""
    found: dict[str, dict[str, Value]] = {}
    for leaf, value in values.items():
        if isinstance(leaf, Field) and wording.is_visible(leaf):
            name = fields.STATE if leaf.name == fields.RAW_STATE else leaf.name
            found.setdefault(element_of(leaf), {})[name] = value
    return found


def entities(readings: Iterable[Formula]) -> tuple[str, ...]:
    """Return the entities that some readings are of, sorted."""
    found = {element_of(leaf) for leaf in readings if isinstance(leaf, Field)}
    return tuple(sorted(filter(is_entity, found)))
