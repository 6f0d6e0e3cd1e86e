"""Flattens an automation's building blocks into guarded steps."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...analysis.rules import Branch, Command, payload, pin
from ...logic import build
from ...logic.formula import FALSE, TRUE, Const, Formula, Opaque
from ...logic.functions import number
from ...model.configuration import Yaml
from ...model.errors import ConfigError, locate
from ...model.yaml_values import as_list, is_enabled
from .. import automation_syntax
from ..conditions.translate_conditions import translate_condition
from ..context.shared_definitions import SharedDefinitions
from ..jinja import translate_data
from ..jinja.symbols import UNDEFINED, ConditionalList, Untranslatable, choose, lower
from . import waits
from .service_calls import CallTranslator
from .step_collector import Frame, StepCollector, reached

#: The steps that one run may be followed through, with its scripts and repeats.
MOST_STEPS = 3000
#: How deeply building blocks and scripts may be nested.
DEEPEST = 50
#: A repeat is followed this many times. Later turns rarely do anything new.
MOST_TURNS = 2


@dataclass(frozen=True, slots=True)
class Place:
    """Where in a run a sequence is."""

    frame: Frame
    guard: Formula = TRUE
    path: str = ""
    #: The path of the innermost `Branch` that it is in.
    branch: str | None = None
    #: Whether it is in a repeat that is not followed to its end.
    abridged: bool = False

    def given(self, test: Formula) -> Place:
        """Return this place under one more test."""
        return replace(self, guard=build.all_of([self.guard, test]))

    def inside(self, part: object) -> Place:
        """Return the place of one of the parts of what is here."""
        return replace(self, path=f"{self.path}/{part}")

    @property
    def reached(self) -> Formula:
        """Whether the run gets here."""
        return reached(self.frame, self.guard)


class BlockFlattener:
    """Follows every path of one run at once, so that paths never multiply."""

    def __init__(self, library: SharedDefinitions, trigger: Formula = TRUE) -> None:
        self.timeline = StepCollector()
        self._caller = CallTranslator(library, self.timeline, self._script, trigger)
        #: Whether the run asks `house_rules.allows`.
        self.is_guarded = False
        self._steps = 0
        self._handlers: dict[str, Callable[[Yaml, Place], None]] = {
            "choose": self._choose,
            "if": self._if,
            "parallel": self._parallel,
            "repeat": self._repeat,
            "sequence": lambda step, place: self.walk(step["sequence"], place),
            "set_conversation_response": lambda *_: None,
            "stop": self._stop,
            "variables": self._variables,
        }

    def walk(self, raw: Any, place: Place) -> None:
        """Add the steps of a sequence."""
        steps = as_list(raw)
        self.timeline.depth += 1
        for index, step in enumerate(steps):
            self._steps += 1
            if place.reached is FALSE:
                break
            if self._steps > MOST_STEPS or self.timeline.depth > DEEPEST:
                self.timeline.gap("It has too many steps to follow them all")
                self.timeline.add(
                    Command(guard=place.reached, action="", modelled=False)
                )
                break
            if not isinstance(step, Mapping) or not (
                kind := automation_syntax.kind_of(step)
            ):
                raise ConfigError("This is not an action", at=locate(step, raw))
            enabled = self.timeline.test(
                automation_syntax.enabled(step, place.frame.scope)
            )
            here = place.inside(index)
            if enabled is FALSE:
                continue
            if kind == "condition":
                passed = self._branch(
                    step, steps[index + 1 :], here, "what follows a condition", step
                )
                place = replace(passed, path=place.path)
            else:
                alive, approach = place.frame.alive, place.reached
                self._step(kind, step, here.given(enabled))
                ended = build.all_of([alive, build.negate(approach)])
                if kind == "call_service" and place.frame.alive is ended:
                    self._cut_off(steps[index + 1 :], here, approach, step)
                    break
        self.timeline.depth -= 1

    def _step(self, kind: str, step: Yaml, place: Place) -> None:
        if handler := self._handlers.get(kind):
            handler(step, place)
        elif kind in waits.KINDS:
            waits.add_wait(self.timeline, step, place.frame, place.guard)
        else:
            self._caller.call(kind, step, place.frame, place.reached)

    def _cut_off(self, rest: Any, place: Place, approach: Formula, at: object) -> None:
        """Mark the steps that follow an automation's switching itself off."""
        mark = Branch(
            path=place.path,
            description="what follows the step that switches it off",
            test=FALSE,
            approach=approach,
            obstacle="that also ends its run, unless `stop_actions` is false",
            location=locate(at),
        )
        self._marked(mark, rest, place.given(FALSE))

    def _script(self, sequence: Any, frame: Frame, guard: Formula) -> None:
        self.walk(sequence, Place(frame, guard))

    def _test(self, conditions: Any, place: Place) -> Formula:
        self.is_guarded |= any(
            automation_syntax.conditions_of([automation_syntax.ALLOWS], conditions)
        )
        return self.timeline.test(translate_condition(conditions, place.frame.scope))

    def _branch(
        self, conditions: Any, sequence: Any, place: Place, what: str, at: object
    ) -> Place:
        """Return the place of a sequence that runs if some conditions pass."""
        test = self._test(conditions, place)
        off = test is FALSE and automation_syntax.has_switch(
            conditions, place.frame.scope, False
        )
        mark = Branch(
            path=place.path,
            description=what,
            test=test,
            approach=place.reached,
            optional=off,
            trigger_ids=automation_syntax.trigger_ids(conditions),
            location=locate(at),
        )
        return self._marked(mark, sequence, place.given(test))

    def _marked(self, mark: Branch, sequence: Any, place: Place) -> Place:
        if place.frame.scripts:
            return place  # A script has other callers, and other uses for its branches.
        generic = mark.location is not None and "blueprints/" in mark.location.file
        empty = not any(map(is_enabled, as_list(sequence)))
        optional = mark.optional or generic or empty or place.abridged
        self.timeline.add(
            replace(mark, guard=place.reached, parent=place.branch, optional=optional)
        )
        return replace(place, branch=mark.path)

    def _if(self, step: Yaml, place: Place) -> None:
        options = [(step["if"], step.get("then"), "the 'then' of an 'if'", step)]
        options += [([], step.get("else"), "the 'else' of an 'if'", step)]
        self._first_of(options, place)

    def _choose(self, step: Yaml, place: Place) -> None:
        options = [
            (
                option.get("conditions"),
                option.get("sequence"),
                f"the option '{alias}'" if alias else f"option {index} of a 'choose'",
                option,
            )
            for index, option in enumerate(as_list(step["choose"]), 1)
            if isinstance(option, Mapping)
            for alias in [option.get("alias")]
        ]
        # After several real options, a default is a safety net that may go unused.
        net = len(options) > 1 and all(
            any(map(is_enabled, as_list(conditions))) for conditions, *_ in options
        )
        options += [([], step.get("default"), "the default of a 'choose'", step)]
        self._first_of(options, place, spare=len(options) - 1 if net else None)

    def _first_of(
        self,
        options: Sequence[tuple[Any, Any, str, object]],
        place: Place,
        spare: int | None = None,
    ) -> None:
        """Add the first option whose conditions pass. They are all tested at once."""
        scope, approach = place.frame.scope, place.reached
        tests = [self._test(conditions, place) for conditions, *_ in options]
        taken, settled = [], False
        for index, (conditions, sequence, what, at) in enumerate(options):
            test, here = tests[index], place.inside(index)
            switch = isinstance(test, Const) and automation_syntax.has_switch(
                conditions, scope, test is TRUE
            )
            mark = Branch(
                path=here.path,
                description=what,
                test=test,
                approach=approach,
                optional=settled or index == spare or (switch and test is FALSE),
                trigger_ids=automation_syntax.trigger_ids(conditions),
                location=locate(at),
            )
            taken.append((sequence, self._marked(mark, sequence, here.given(test))))
            settled |= switch and test is TRUE
            place = place.given(build.negate(test))
        self._blocks(taken, place.frame)

    def _blocks(self, blocks: Sequence[tuple[Any, Place]], frame: Frame) -> None:
        """Add sequences that may not run, and merge what they do to variables."""
        scope, first = frame.scope, len(frame.assignments)
        for sequence, place in blocks:
            frame.scope = scope
            self.walk(sequence, place)
        for name, value, guard in frame.assignments[first:]:
            old = scope.lookup(name)
            try:
                merged = choose(guard, value, UNDEFINED if old is None else old)
            except Untranslatable:
                merged = self.timeline.value(
                    Opaque("value", f"{{{{ {name} }}}}", (), ())
                )
            scope = scope.with_variables({name: merged})
        frame.scope = scope

    def _parallel(self, step: Yaml, place: Place) -> None:
        frame, timeline = place.frame, self.timeline
        alive, waited, end = [frame.alive], [frame.waited], timeline.time
        for index, sequence in enumerate(as_list(step["parallel"])):
            frame.alive, frame.waited = alive[0], waited[0]
            with timeline.thread():
                self.walk(sequence, place.inside(index))
                end = max(end, timeline.time)
            alive.append(frame.alive)
            waited.append(frame.waited)
        frame.alive, frame.waited = build.all_of(alive), build.all_of(waited)
        timeline.time = end

    def _repeat(self, step: Yaml, place: Place) -> None:
        repeat, frame = step["repeat"], place.frame
        if not isinstance(repeat, Mapping):
            raise ConfigError("A repeat must be a mapping", at=step)
        outer = frame.scope.variables.get("repeat", UNDEFINED)
        turns, complete = self._turns(repeat, place)
        going = replace(place, abridged=place.abridged or not complete)
        for test, variable in turns:
            frame.scope = frame.scope.with_variables({"repeat": variable})
            if "while" in repeat:
                going = going.given(self._test(repeat["while"], going))
            self._blocks([(repeat.get("sequence"), going.given(test))], frame)
            if "until" in repeat:
                going = going.given(build.negate(self._test(repeat["until"], going)))
        if "while" in repeat or "until" in repeat:
            self._wait_for_end(repeat, going)
        frame.scope = frame.scope.with_variables({"repeat": outer})

    def _turns(
        self, repeat: Yaml, place: Place
    ) -> tuple[list[tuple[Formula, Any]], bool]:
        """Return each turn's test and `repeat` variable, and whether those are all."""
        scope = place.frame.scope
        items: Any = None
        count = None
        if "for_each" in repeat:
            items = self.timeline.value(translate_data(repeat["for_each"], scope))
            count = len(items) if isinstance(items, tuple) else None
        elif isinstance(written := translate_data(repeat.get("count"), scope), Const):
            count = int(number(written.value) or 0)
        if isinstance(items, tuple | ConditionalList):
            entries = (
                items.items
                if isinstance(items, ConditionalList)
                else [(TRUE, i) for i in items]
            )
        else:
            unknown = Opaque(
                "value", "{{ repeat.item }}", ("items",), (lower(items or TRUE),)
            )
            turns = (
                1
                if items is not None
                else min(MOST_TURNS if count is None else count, MOST_TURNS)
            )
            entries = [(TRUE, self.timeline.value(unknown))] * turns
        variables = [
            (test, {"item": item, "index": n, "first": n == 1, "last": n == count})
            for n, (test, item) in enumerate(entries, 1)
        ]
        return variables, count == len(entries)

    def _wait_for_end(self, repeat: Yaml, place: Place) -> None:
        """Stand for the later turns of a repeat by a wait until it is over."""
        if place.reached is FALSE:
            return
        frame = place.frame
        index = pin(self.timeline.moment, payload(f"repeat:{place.path}", "index"))
        later = {"index": build.apply("number", index), "first": False}
        frame.scope = frame.scope.with_variables({"repeat": later})
        if "while" in repeat:
            place = place.given(self._test(repeat["while"], place))
        test = translate_condition(
            repeat.get("while", repeat.get("until")), frame.scope
        )
        over = build.negate(build.definitely(test)) if "while" in repeat else test
        waits.wait_until(self.timeline, repeat, frame, place.guard, over)

    def _stop(self, _: Yaml, place: Place) -> None:
        place.frame.end(place.guard)

    def _variables(self, step: Yaml, place: Place) -> None:
        frame = place.frame
        for name, raw in dict(step["variables"] or {}).items():
            value = self.timeline.value(translate_data(raw, frame.scope))
            frame.assign(str(name), value, place.guard)
