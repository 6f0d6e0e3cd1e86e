"""Flattens `if`, `choose`, `repeat`, `parallel` and sequences into guarded steps."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...analysis.rules import Branch, Clause, Command, payload, pin
from ...logic import build
from ...logic.formula import FALSE, TRUE, Const, Formula
from ...model.configuration import Yaml
from ...model.errors import ConfigError, locate
from ...model.yaml_values import as_list, is_enabled
from .. import automation_syntax as syntax
from ..conditions.clauses import clauses_of
from ..conditions.enabled import EnabledError, enabled
from ..conditions.translate_conditions import translate_condition
from ..context.shared_definitions import SharedDefinitions
from ..jinja.templates import translate_data
from . import variables, waits
from .iterations import iterations
from .service_calls import CallTranslator
from .step_collector import Assignment, Frame, StepCollector

#: The most steps to follow in one run, counting its scripts and repeats.
MOST_STEPS = 3000
#: How deeply building blocks and scripts may be nested.
DEEPEST = 50


@dataclass(frozen=True, slots=True)
class RunPoint:
    """A position in an automation's actions, with the guard for reaching it."""

    frame: Frame
    guard: Formula = TRUE
    path: str = ""
    #: The path of the innermost `Branch` that it is in.
    branch: str | None = None
    #: Whether it is in a repeat that is only partly unrolled.
    partly_unrolled: bool = False

    def given(self, test: Formula) -> RunPoint:
        """Return this point under one more test."""
        return replace(self, guard=build.all_of([self.guard, test]))

    def inside(self, part: object) -> RunPoint:
        """Return the point of one of the parts of the block that is here."""
        return replace(self, path=f"{self.path}/{part}")

    @property
    def reached(self) -> Formula:
        """Whether the run gets here."""
        return self.frame.reaches(self.guard)


class BlockFlattener:
    """A translator of one run's nested actions into a flat list of guarded steps.

    It follows every path at once, so that paths never multiply.
    """

    def __init__(self, definitions: SharedDefinitions, started: Formula = TRUE) -> None:
        self.collector = StepCollector()
        self._calls = CallTranslator(definitions, self.collector, self._script, started)
        #: Whether the run tests `house_rules.allows`.
        self.is_guarded = False
        self._steps = 0
        self._handlers: dict[str, Callable[[Yaml, RunPoint], None]] = {
            "choose": self._choose,
            "if": self._if,
            "parallel": self._parallel,
            "repeat": self._repeat,
            "sequence": lambda step, at: self._blocks([(step["sequence"], at)], at),
            "set_conversation_response": lambda *_: None,
            "stop": self._stop,
            "variables": self._variables,
        }

    def walk(self, raw: Any, point: RunPoint) -> None:
        """Add the steps of a sequence."""
        steps = as_list(raw)
        self.collector.depth += 1
        for index, step in enumerate(steps):
            self._steps += 1
            if point.reached is FALSE:
                break
            if self._steps > MOST_STEPS or self.collector.depth > DEEPEST:
                self.collector.gap("It has too many steps to follow them all")
                self.collector.add(
                    Command(guard=point.reached, action="", modelled=False)
                )
                break
            kind = syntax.kind_of(step) if isinstance(step, Mapping) else None
            if not kind:
                raise ConfigError("This is not an action", at=locate(step, raw))
            here, rest = point.inside(index), steps[index + 1 :]
            try:
                point = replace(self._next(kind, step, rest, here), path=point.path)
            except EnabledError as error:
                self.collector.gap(error.cause, step)
                point.frame.end(point.guard)
        self.collector.depth -= 1

    def _next(self, kind: str, step: Yaml, rest: Any, point: RunPoint) -> RunPoint:
        """Add a step, and return the point from which the rest of its sequence runs."""
        frame = point.frame
        if (present := self.collector.test(enabled(step, frame.scope))) is FALSE:
            return point
        if kind == "condition":
            return self._branch(step, rest, point, "what follows a condition", step)
        alive, approach = frame.alive, point.reached
        self._step(kind, step, point.given(present))
        ended = build.all_of([alive, build.negate(approach)])
        if kind == "call_service" and frame.alive is ended:
            self._cut_off(rest, point, approach, step)
            return point.given(FALSE)
        return point

    def _step(self, kind: str, step: Yaml, point: RunPoint) -> None:
        if handler := self._handlers.get(kind):
            handler(step, point)
            return
        if kind in waits.KINDS:
            waits.add_wait(self.collector, step, point.frame, point.guard)
        else:
            self._calls.call(kind, step, point.frame, point.reached)
        # The branches in parallel with this one may have had a turn.
        self._forget(point.frame.shared - {step.get("response_variable")}, point)

    def _forget(self, names: Iterable[str], point: RunPoint) -> None:
        """Make the values of some variables unknown."""
        for name in sorted(filter(point.frame.needs, names)):
            point.frame.assign(name, self.collector.unknown(name), point.guard)

    def _cut_off(
        self, rest: Any, point: RunPoint, approach: Formula, at: object
    ) -> None:
        """Mark the steps after the one in which an automation turns itself off."""
        mark = Branch(
            path=point.path,
            description="what follows the step that switches it off",
            test=FALSE,
            approach=approach,
            origin=at,
            obstacle="that also ends its run, unless `stop_actions` is false",
            location=locate(at),
        )
        self._marked(mark, rest, point.given(FALSE))

    def _script(self, sequence: Any, frame: Frame, guard: Formula) -> None:
        self.walk(sequence, RunPoint(frame, guard))

    def _test(self, conditions: Any, point: RunPoint) -> Formula:
        return _all(self._clauses(conditions, point))

    def _clauses(self, conditions: Any, point: RunPoint) -> tuple[Clause, ...]:
        self.is_guarded |= syntax.has_allows(conditions)
        return clauses_of(conditions, point.frame.scope, self.collector.test)

    def _branch(
        self, conditions: Any, sequence: Any, point: RunPoint, what: str, at: object
    ) -> RunPoint:
        """Return the point of a sequence that runs if some conditions pass."""
        test = _all(clauses := self._clauses(conditions, point))
        off = test is FALSE and syntax.has_constant(
            conditions, point.frame.scope, False
        )
        mark = Branch(
            path=point.path,
            description=what,
            test=test,
            clauses=clauses,
            approach=point.reached,
            optional=off,
            trigger_ids=syntax.trigger_ids(conditions),
            location=locate(at),
        )
        return self._marked(mark, sequence, point.given(test))

    def _marked(self, mark: Branch, sequence: Any, point: RunPoint) -> RunPoint:
        if point.frame.calls:
            return point  # A script has other callers, and other uses for its branches.
        in_blueprint = mark.location is not None and "blueprints/" in mark.location.file
        empty = not any(map(is_enabled, as_list(sequence)))
        optional = mark.optional or in_blueprint or empty or point.partly_unrolled
        self.collector.add(
            replace(mark, guard=point.reached, parent=point.branch, optional=optional)
        )
        return replace(point, branch=mark.path)

    def _if(self, step: Yaml, point: RunPoint) -> None:
        options = [
            (step["if"], step.get("then"), "the 'then' of an 'if'", step, "then")
        ]
        options += [([], step.get("else"), "the 'else' of an 'if'", step, "else")]
        self._first_of(options, point)

    def _choose(self, step: Yaml, point: RunPoint) -> None:
        options = [
            (
                option.get("conditions"),
                option.get("sequence"),
                option_name(option, index),
                option,
                "choose",
            )
            for index, option in enumerate(as_list(step["choose"]), 1)
            if isinstance(option, Mapping)
        ]
        # After several options that have conditions, a default may rightly go unused.
        is_fallback = len(options) > 1 and all(
            any(map(is_enabled, as_list(conditions))) for conditions, *_ in options
        )
        options += [
            ([], step.get("default"), "the default of a 'choose'", step, "default")
        ]
        self._first_of(options, point, len(options) - 1 if is_fallback else None)

    def _first_of(
        self,
        options: Sequence[tuple[Any, Any, str, object, Any]],
        point: RunPoint,
        fallback: int | None = None,
    ) -> None:
        """Add the first option whose conditions pass. They are all tested at once."""
        start, scope, approach = point, point.frame.scope, point.reached
        written = [self._clauses(conditions, point) for conditions, *_ in options]
        taken, settled, mark = [], False, None
        for index, (conditions, sequence, what, at, slot) in enumerate(options):
            test, here = _all(written[index]), point.inside(index)
            constant = isinstance(test, Const) and syntax.has_constant(
                conditions, scope, test is TRUE
            )
            mark = Branch(
                path=here.path,
                description=what,
                test=test,
                clauses=written[index],
                previous=mark,
                origin=at,
                slot=slot,
                approach=approach,
                optional=settled or index == fallback or (constant and test is FALSE),
                trigger_ids=syntax.trigger_ids(conditions),
                location=locate(at),
            )
            taken.append((sequence, self._marked(mark, sequence, here.given(test))))
            settled |= constant and test is TRUE
            point = point.given(build.negate(test))
        self._blocks(taken, start)

    def _blocks(self, blocks: Iterable[tuple[Any, RunPoint]], start: RunPoint) -> None:
        """Add sequences that may not run to their end, and merge their variables."""
        frame = start.frame
        scope, first = frame.scope, len(frame.assignments)
        for sequence, point in blocks:
            frame.scope = scope
            self.walk(sequence, point)
        made = frame.assignments[first:]
        frame.scope = variables.merged(self.collector, scope, made, start.guard)

    def _parallel(self, step: Yaml, point: RunPoint) -> None:
        frame, collector = point.frame, self.collector
        alive, waited, end = [frame.alive], [frame.waited], collector.time
        scope, first, outer = frame.scope, len(frame.assignments), frame.shared
        branches = as_list(step["parallel"])
        names = [variables.assigned_in(branch) for branch in branches]
        kept: list[Assignment] = []
        contested: set[str] = set()
        for index, sequence in enumerate(branches):
            earlier = set[str]().union(*names[:index])
            contested |= earlier & names[index]
            frame.alive, frame.waited, frame.scope = alive[0], waited[0], scope
            frame.shared = outer.union(earlier, *names[index + 1 :])
            with collector.thread():
                self._forget(earlier, point)
                self.walk(sequence, point.inside(index))
                end = max(end, collector.time)
            # Its `wait` is its own, and what it forgot is known again afterwards.
            kept += (a for a in frame.assignments[first:] if a[0] in names[index])
            del frame.assignments[first:]
            alive.append(frame.alive)
            waited.append(frame.waited)
        frame.alive, frame.waited = build.all_of(alive), build.all_of(waited)
        collector.time, frame.shared = end, outer
        frame.assignments += kept
        frame.scope = variables.merged(collector, scope, kept, point.guard)
        self._forget(contested | outer, point)

    def _repeat(self, step: Yaml, point: RunPoint) -> None:
        repeat, frame = step["repeat"], point.frame
        if not isinstance(repeat, Mapping):
            raise ConfigError("A repeat must be a mapping", at=step)
        scope, first = frame.scope, len(frame.assignments)
        turns, complete, refused = iterations(self.collector, repeat, scope)
        frame.end(point.given(refused).guard)
        inside = replace(point, partly_unrolled=point.partly_unrolled or not complete)
        before: list[Assignment] = []
        last: list[Assignment] = []
        for test, variable in turns:
            frame.scope = frame.scope.with_variables({"repeat": variable})
            if "while" in repeat:
                inside = inside.given(self._test(repeat["while"], inside))
            done = len(frame.assignments)
            self._blocks([(repeat.get("sequence"), inside.given(test))], inside)
            before, last = last, frame.assignments[done:]
            if "until" in repeat:
                inside = inside.given(build.negate(self._test(repeat["until"], inside)))
        if not complete and inside.reached is not FALSE:
            self._forget(variables.still_changing(before, last), inside)
        if "while" in repeat or "until" in repeat:
            self._wait_for_end(repeat, inside)
        made = frame.assignments[first:]
        frame.scope = variables.merged(self.collector, scope, made, point.guard)

    def _wait_for_end(self, repeat: Yaml, point: RunPoint) -> None:
        """Model the remaining iterations of a repeat as a wait until it ends."""
        if point.reached is FALSE:
            return
        frame = point.frame
        index = pin(self.collector.moment, payload(f"repeat:{point.path}", "index"))
        later = {"index": build.apply("number", index), "first": False}
        frame.scope = frame.scope.with_variables({"repeat": later})
        if "while" in repeat:
            point = point.given(self._test(repeat["while"], point))
        conditions = repeat.get("while", repeat.get("until"))
        test = translate_condition(conditions, frame.scope)
        over = build.negate(build.definitely(test)) if "while" in repeat else test
        waits.wait_until(self.collector, repeat, frame, point.guard, over)

    def _stop(self, step: Yaml, point: RunPoint) -> None:
        response = point.frame.scope.lookup(str(step.get("response_variable")))
        if response is not None and not step.get("error"):
            point.frame.responses.append(("response", response, point.reached))
        point.frame.end(point.guard)

    def _variables(self, step: Yaml, point: RunPoint) -> None:
        frame = point.frame
        for name, raw in dict(step["variables"] or {}).items():
            if frame.needs(name):
                value = self.collector.value(translate_data(raw, frame.scope))
                frame.assign(str(name), value, point.guard)


def option_name(option: Yaml, position: int) -> str:
    """Return what the user would call an option of a `choose`."""
    alias = option.get("alias")
    return f"the option '{alias}'" if alias else f"option {position} of a 'choose'"


def _all(clauses: Iterable[Clause]) -> Formula:
    return build.all_of(clause.test for clause in clauses)
