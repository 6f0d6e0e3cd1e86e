"""Makes the analyser's edits to a copy of an automation's YAML."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..analysis.fixes.edits import (
    Edit,
    GuardEdit,
    NewAutomation,
    Rewrite,
    RuleEdit,
    Substitution,
    UndoFirstEdit,
)
from ..analysis.node_edits import NodeEdit, adding, replacing, setting
from ..analysis.report.findings import Fix
from ..analysis.report.wording import spelt
from ..analysis.rules import Rule
from ..compiler import automation_syntax as syntax
from ..compiler.effects.analysis_home import AnalysisHome
from ..logic.formula import Formula
from ..logic.functions import number
from ..model.configuration import Automation, Routine, Yaml
from ..model.inventory import Inventory
from .condition_writer import Condition, as_conditions, guard_for
from .yaml_changes import (
    Revised,
    edited,
    is_in_blueprint,
    written_addition,
    written_fix,
)

#: For an entity's domain and state, the action that takes it out of that state.
_UNDONE_BY = {
    ("cover", "open"): "close_cover",
    ("cover", "closed"): "open_cover",
    ("valve", "open"): "close_valve",
    ("valve", "closed"): "open_valve",
    ("lock", "unlocked"): "lock",
}
#: The keys whose values a misspelt state or trigger id can be among.
_TESTED = ("id", "state", "from", "to", "not_from", "not_to")


class YamlEditor:
    """The `analysis.fixes.edits.Editor` that applies fixes to automations' YAML."""

    def __init__(
        self,
        home: AnalysisHome,
        automations: Mapping[str, Automation],
        recompile: Callable[..., Rule],
    ) -> None:
        self._home, self._automations, self._recompile = home, automations, recompile

    def apply(self, edits: Sequence[Edit]) -> tuple[Fix, list[Rule]] | None:
        """Return some edits as the user would make them, and the rules that result."""
        revised: dict[str, Revised] = {}
        fixed: dict[str, Automation] = {}
        for edit in edits:
            if isinstance(edit, NewAutomation):
                return self._add(edit)
            automation = self._automations[key := edit.rule.key]
            config = fixed.get(key, automation).config
            if any(map(is_in_blueprint, syntax.nodes(config))):
                return None
            changes = self._changes(edit, config)
            if not changes or (result := edited(config, changes)) is None:
                return None
            earlier = revised[key].edits if key in revised else ()
            revised[key] = Revised(automation, [*earlier, *changes], result)
            fixed[key] = replace(automation, config=result)
        if not revised:
            return None
        fix = written_fix([*revised.values()], self._home.configuration.folder)
        return fix, [*map(self._recompile, fixed.values())]

    def set_mode(
        self, script: str, mode: str, callers: Sequence[Rule]
    ) -> tuple[Fix, list[Rule]] | None:
        """Return a script's new mode as the user would set it, and its callers."""
        configuration = self._home.configuration
        config = configuration.scripts[script]
        edit = setting(config, {"mode": mode}, f"set its mode to {mode}")
        if (result := edited(config, [edit])) is None:
            return None
        routine = Routine(key=script, entity_id=script, config=config, location=None)
        automations = (self._automations[rule.key] for rule in callers)
        rules = [self._recompile(each, {script: result}) for each in automations]
        return written_fix(
            [Revised(routine, [edit], result)], configuration.folder
        ), rules

    def _add(self, new: NewAutomation) -> tuple[Fix, list[Rule]] | None:
        tests = [as_conditions(step.test) for step in new.steps]
        if not all(tests) or new.key in self._automations:
            return None
        calls = [
            {"action": step.action, "target": {"entity_id": step.entity}}
            for step in new.steps
        ]
        config: dict[str, Any] = {"id": new.key, "alias": new.alias, "mode": "queued"}
        config["triggers"] = [*new.triggers]
        if calls[1:]:
            branches = zip(tests, calls, strict=True)
            config["actions"] = [{"if": t, "then": [call]} for t, call in branches]
        else:
            config |= {"conditions": tests[0], "actions": calls}
        automation = Automation(
            key=new.key,
            entity_id=f"automation.{new.key}",
            config=config,
            location=new.location,
        )
        return written_addition(automation), [self._recompile(automation)]

    def _changes(self, edit: RuleEdit, config: Yaml) -> list[NodeEdit]:
        match edit:
            case Rewrite(_, changes):
                return [*changes]
            case GuardEdit(_, steps, None):
                inventory = self._home.configuration.inventory
                asked = [_with_allows(step, config, inventory) for step in steps]
                return [*filter(None, asked)] if all(asked) else []
            case GuardEdit(_, _, Formula() as test):
                return _guarded(edit, test, config)
            case UndoFirstEdit(_, steps, entity, state):
                domain = entity.partition(".")[0]
                name = _UNDONE_BY.get((domain, str(state)), "turn_off")
                undo = {"action": f"{domain}.{name}", "target": {"entity_id": entity}}
                advice = (
                    f"replace the step with this, so that {self._home.name(entity)} "
                    f"is no longer {spelt(state)} first"
                )
                return [
                    replacing(step, {"sequence": [undo, step]}, advice)
                    for step in steps
                ]
        assert isinstance(edit, Substitution)
        return _substituted(edit, config)


def _with_allows(step: Any, config: Yaml, inventory: Inventory) -> NodeEdit | None:
    """Put `house_rules.allows` before a step, in a way that stops no later step."""
    if not (guard := guard_for(step, inventory)):
        return None
    nodes = [*syntax.nodes(config)]
    parallel = {id(n.get("parallel")) for n in nodes if isinstance(n, Mapping)}
    lists = [n for n in nodes if isinstance(n, list) and any(s is step for s in n)]
    if lists and all(each[-1] is step and id(each) not in parallel for each in lists):
        return adding(step, guard, "put this before the step", before=True)
    return _wrapped(step, [guard])


def _wrapped(step: object, conditions: list[Condition]) -> NodeEdit:
    new = {"if": conditions, "then": [step]}
    return replacing(step, new, "replace the step with this, which checks first")


def _guarded(edit: GuardEdit, test: Formula, config: Yaml) -> list[NodeEdit]:
    """Add conditions to the automation if it does nothing else, or else to steps."""
    if not (conditions := as_conditions(test)):
        return []
    if edit.covers_rule and not edit.rule.is_response:
        key = "condition" if "condition" in config else "conditions"
        whole = {
            **config,
            key: [*syntax.section(config, "condition"), *conditions],
        }
        return [NodeEdit(config, (whole,), "add this to the conditions", conditions)]
    return [_wrapped(step, conditions) for step in edit.steps]


def _substituted(edit: Substitution, config: Yaml) -> list[NodeEdit]:
    new = (
        int(edit.new) if isinstance(edit.new, float) and edit.new % 1 == 0 else edit.new
    )

    def swapped(key: str, value: Any) -> Any:
        if isinstance(value, list):
            return [swapped(key, item) for item in value]
        if edit.steps:
            matches = not isinstance(value, bool) and number(value) == edit.old
        else:
            matches = key in _TESTED and value == edit.old
        return new if matches else value

    advice = f"change {spelt(edit.old)} to {spelt(new)}"
    return [
        setting(node, changed, advice)
        for node in syntax.nodes(edit.steps or [*config.values()])
        if isinstance(node, Mapping)
        and (changed := {k: s for k, v in node.items() if (s := swapped(k, v)) != v})
    ]
