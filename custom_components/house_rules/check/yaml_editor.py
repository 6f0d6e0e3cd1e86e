"""Makes the analyser's edits to a copy of an automation's YAML."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import yaml

from ..analysis.fixes.edits import Edit, GuardEdit, Substitution, UndoFirstEdit
from ..analysis.report.findings import Fix
from ..analysis.report.wording import listed, named, sentence, spelt
from ..analysis.rules import Rule
from ..compiler import automation_syntax as syntax
from ..compiler.effects.analysis_home import AnalysisHome
from ..logic.formula import Formula
from ..logic.functions import number
from ..logic.policy import Location
from ..model.configuration import Automation, Yaml
from ..model.credentials import without_short_credentials
from ..model.errors import locate
from ..model.inventory import Inventory
from .condition_writer import Condition, as_conditions, guard_for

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


@dataclass(frozen=True, slots=True)
class _Change:
    """The replacement of one YAML node, found by identity, with advice for the user."""

    old: object
    new: Any
    advice: str
    #: What the user pastes, if that is not all of `new`.
    shown: Any = None


class YamlEditor:
    """The `analysis.fixes.edits.Editor` that applies fixes to automations' YAML."""

    def __init__(
        self,
        home: AnalysisHome,
        automations: Mapping[str, Automation],
        recompile: Callable[[Automation], Rule],
    ) -> None:
        self._home, self._automations, self._recompile = home, automations, recompile

    def apply(self, edits: Sequence[Edit]) -> tuple[Fix, list[Rule]] | None:
        """Return some edits as the user would make them, and the rules that result."""
        configs: dict[str, Yaml] = {}
        made: list[tuple[Rule, _Change]] = []
        for edit in edits:
            key = edit.rule.key
            config = configs.get(key, self._automations[key].config)
            if _is_blueprint(config) or not (changes := self._changes(edit, config)):
                return None
            configs[key] = _copy(config, {id(c.old): c.new for c in changes})
            made += [(edit.rule, change) for change in changes]
        if not made:
            return None
        pieces = [
            (f"# {rule.name}, {self._place(rule, change)}\n" if made[1:] else "")
            + _dump(change.new if change.shown is None else change.shown)
            for rule, change in made
        ]
        rule, change = made[0]
        names: dict[str, list[str]] = {}
        for each, its_change in made:
            names.setdefault(its_change.advice, []).append(named(each))
        advice = (sentence(f"in {listed(who)}, {do}") for do, who in names.items())
        fix = Fix(
            automation=rule.key,
            description=" ".join(advice),
            yaml="\n".join(pieces),
            location=locate(change.old, rule.location),
        )
        edited = (replace(self._automations[k], config=c) for k, c in configs.items())
        return fix, [*map(self._recompile, edited)]

    def _place(self, rule: Rule, change: _Change) -> Location | str:
        place = locate(change.old, rule.location)
        return place.relative_to(self._home.configuration.folder) if place else rule.key

    def _changes(self, edit: Edit, config: Yaml) -> list[_Change]:
        match edit:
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
                    _Change(step, new, advice, [new])
                    for step in steps
                    for new in [{"sequence": [undo, step]}]
                ]
        assert isinstance(edit, Substitution)
        return _substituted(edit, config)


def _with_allows(step: Any, config: Yaml, inventory: Inventory) -> _Change | None:
    """Put `house_rules.allows` before a step, in a way that stops no later step."""
    if not (guard := guard_for(step, inventory)):
        return None
    if any(
        isinstance(node, list) and node and node[-1] is step
        for node in syntax.nodes(config)
    ):
        new = {"sequence": [guard, step]}
        return _Change(step, new, "put this before the step", [guard])
    return _wrapped(step, [guard])


def _wrapped(step: object, conditions: list[Condition]) -> _Change:
    new = {"if": conditions, "then": [step]}
    return _Change(step, new, "replace the step with this, which checks first", [new])


def _guarded(edit: GuardEdit, test: Formula, config: Yaml) -> list[_Change]:
    """Add conditions to the automation if it does nothing else, or else to steps."""
    if not (conditions := as_conditions(test)):
        return []
    if edit.covers_rule and not edit.rule.is_response:
        key = "condition" if "condition" in config else "conditions"
        whole = {
            **config,
            key: [*syntax.section(config, "condition"), *conditions],
        }
        return [_Change(config, whole, "add this to the conditions", conditions)]
    return [_wrapped(step, conditions) for step in edit.steps]


def _substituted(edit: Substitution, config: Yaml) -> list[_Change]:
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
        _Change(node, {**node, **changed}, advice, changed)
        for node in syntax.nodes(edit.steps or [*config.values()])
        if isinstance(node, Mapping)
        and (changed := {k: s for k, v in node.items() if (s := swapped(k, v)) != v})
    ]


def _is_blueprint(config: Yaml) -> bool:
    """Return whether an automation's steps are a blueprint's, and not the user's."""
    places = map(locate, syntax.nodes(config))
    return any(place and "blueprints/" in place.file for place in places)


def _copy(node: Any, replacements: Mapping[int, Any]) -> Any:
    """Return a tree with some nodes replaced. What is not touched is not copied."""
    if id(node) in replacements:
        return replacements[id(node)]
    if isinstance(node, Mapping):
        mapping = {key: _copy(value, replacements) for key, value in node.items()}
        return node if all(mapping[key] is node[key] for key in node) else mapping
    if isinstance(node, list):
        items = [_copy(item, replacements) for item in node]
        return node if all(map(operator.is_, items, node, strict=True)) else items
    return node


def _dump(node: Any) -> str:
    shown = without_short_credentials(_plain(node))
    return yaml.safe_dump(shown, sort_keys=False, allow_unicode=True)


def _plain(node: Any) -> Any:
    """Return YAML without the classes that remember where it was written."""
    if isinstance(node, Mapping):
        return {_plain(key): _plain(value) for key, value in node.items()}
    if isinstance(node, list | tuple):
        return [*map(_plain, node)]
    return node if type(node) in (bool, int, float, type(None)) else "".join(str(node))
