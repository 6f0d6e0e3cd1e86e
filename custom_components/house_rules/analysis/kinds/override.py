"""An automation's write sets off a chain that at once replaces it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ...logic.build import all_of, any_of
from ...logic.formula import FALSE, TRUE, Const, Field, Formula
from ..clashes import disputed, is_step, replaces
from ..findings import Finding
from ..rules import Branch, Command, element_of, is_helper
from ..runs import Run, Way, touches
from ..solver import Undecided
from ..study import Fault, Study, commands, distances
from ..witnesses import Story, entities
from ..wording import listed, named, spelt, subject

#: The most automations that may follow the first.
LONGEST_CHAIN = 5
#: The chains that are tried from one start.
MOST_CHAINS = 300
#: The facts that a certain override may need, of which the first run knows nothing.
#: How different things in a home go together is never modelled.
MOST_COINCIDENCES = 3


def find(study: Study) -> Iterator[Fault]:
    """Yield a fault for each chain that has no shorter one inside it."""
    faults: list[Fault] = []
    for way in study.ways:
        question = f"whether anything overrides {named(way.rule)}"
        with study.attempt(question, way.rule):
            for through, command in commands(way.start):
                if any(study.listeners.get(write.entity) for write in command.writes):
                    late = replace(way, through=through)
                    faults += _Search(study, late, command).faults()
    shown = [fault.finding for fault in faults if fault.finding.shown_by_default]
    for fault in faults:
        finding = fault.finding
        if not any(
            {*other.automations} < {*finding.automations}
            and other.automations[0] == finding.automations[0]
            and {*other.entities} >= {*finding.entities}
            for other in shown
        ):
            yield fault


class _Search:
    """Follows what one command sets off, towards the rules that set what it sets."""

    def __init__(self, study: Study, way: Way, command: Command) -> None:
        self._study, self._way, self._command = study, way, command
        self._tried = 0

        def at_once(ways: Iterable[Way]) -> list[Way]:
            return [way for way in ways if way.start.trigger.hold == 0]

        written = dict.fromkeys(write.entity for write in command.writes)
        self._first = at_once(
            dict.fromkeys(w for e in written for w in study.listeners.get(e, ()))
        )
        downstream = distances(
            self._first,
            lambda start: at_once(study.followers(start)),
            LONGEST_CHAIN - 1,
        )
        rivals = study.writing(write.target for write in command.writes)
        self._rivals = {
            other: fields
            for other in rivals
            if other in downstream and (fields := self._at_stake(other))
        }
        #: The ways that may lead to a rival, with how far off it is.
        self._useful = distances(
            self._rivals,
            lambda start: [w for w in study.leaders[start] if w in downstream],
            LONGEST_CHAIN - 1,
        )

    def faults(self) -> Iterator[Fault]:
        if self._rivals:
            first = Run(self._way, self._study.event(self._way))
            yield from self._extend([first], first.starts)

    def _at_stake(self, other: Way) -> list[Field]:
        """Return the fields that a way may replace, less those reported already."""
        study, keys = self._study, {self._way.rule.key, other.rule.key}
        targets = {write.target for write in self._command.writes}
        fields = [
            f for f in disputed(study, self._way.start, other.start) if f in targets
        ]
        reported = fields and {
            entity
            for finding in study.found("loop", "race")
            if finding.shown_by_default
            and other.rule.key in finding.automations
            and (finding.kind == "loop" or keys == {*finding.automations})
            for entity in finding.entities
        }
        return [
            field
            for field in fields
            if element_of(field) not in reported
            and not all(map(is_step, study.writes[other.start][field]))
        ]

    def _extend(self, runs: list[Run], given: Formula) -> Iterator[Fault]:
        study, last = self._study, runs[-1]
        for way in study.followers(last.way.start) if runs[1:] else self._first:
            if (
                len(runs) + self._useful.get(way, LONGEST_CHAIN) > LONGEST_CHAIN
                or any(way.start is run.way.start for run in runs[1:])
                or any(study.take_turns(way.rule, run.rule) for run in runs)
            ):
                continue
            among = [e for e in last.effects if runs[1:] or e.step is self._command]
            cause = last.causes(way.start, study.sources(way.start), among)
            if cause.happens is FALSE:
                continue
            run = Run(way, cause, last.state)
            free = [earlier.is_free for earlier in runs if earlier.rule is way.rule]
            if (claim := all_of([given, run.starts, *free])) is FALSE:
                continue
            self._tried += 1
            if self._tried > MOST_CHAINS:
                raise Undecided
            if fault := self._fault([*runs, run], claim):
                yield fault
            elif study.followers(way.start) and study.solver.satisfiable(claim):
                yield from self._extend([*runs, run], claim)

    def _fault(self, runs: Sequence[Run], given: Formula) -> Fault | None:
        study, first, last = self._study, runs[0], runs[-1]
        fields = [
            field
            for field in self._rivals.get(last.way, ())
            if not self._is_button(field, last)
        ]
        clashes = replaces(last, first, fields)
        claim = [given, any_of(clashes.values())]
        if not fields or not (model := study.solver.solve(*claim)):
            return None
        lost = [
            field for field, clash in clashes.items() if model.value(clash)
        ] or fields
        mine, theirs = (
            spelt(model.value(r.state.read(lost[0]))) for r in (first, last)
        )
        what = subject(study.home, lost[0])
        via = listed(named(run.rule) for run in runs[1:-1])
        story = Story(study.home, model, runs, lost, claim)
        chance = set().union(*map(story.assumptions, runs)) - story.assumptions(first)
        finding = Finding(
            kind="override",
            summary=(
                f"{named(first.rule)} sets {what} to {mine}, but that run "
                f"{f'sets off {via} and then' if via else 'sets off'} "
                f"{'itself again' if last.rule is first.rule else named(last.rule)}, "
                f"which at once sets it to {theirs}."
            ),
            certainty="possible"
            if len(chance) > MOST_COINCIDENCES
            else story.certainty,
            automations=tuple(dict.fromkeys(run.rule.key for run in runs)),
            entities=entities(lost),
            locations=story.locations(),
            witness=story.witness(f"{what} ends up as {theirs}, and not {mine}"),
        )
        return Fault(finding, tuple(runs), story.commands)

    def _is_button(self, field: Field, run: Run) -> bool:
        """Return whether a run resets the helper that started it, as a push button.

        One that does nothing else, and only under some condition, is a veto. One that
        brings a number back into range is a limit.
        """
        entity, start = element_of(field), run.way.start
        if not is_helper(entity) or entity not in self._study.sources(start):
            return False
        if self._study.home.domain(field).numeric:
            return run.state.read(field) in (Const("0.0"), Const("0"))
        others = [
            effect
            for effect in run.effects
            if not isinstance(effect.step, Branch)
            and not touches(effect.step, [entity])
        ]
        return bool(others) or (start.condition is TRUE and run.wrote(field) is TRUE)
