"""The triggers that fire when an entity changes."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from ...analysis import rules
from ...analysis.rules import BEFORE, FIRED, StateChange, pin, reading
from ...logic import build, fields
from ...logic.formula import TRUE, Clock, Const, Field, Formula, Opaque, walk
from ...model.configuration import Yaml
from ...model.errors import ConfigError
from ...model.yaml_values import as_list, resolve_entity, split_ids
from ..conditions.entity_tests import in_range, in_zone, watched
from ..conditions.translate_conditions import numeric_value
from ..jinja.comparisons import compare
from ..jinja.scope import Scope
from ..jinja.symbols import StateOf, Symbol, Untranslatable, lift, passes
from ..jinja.templates import translate_test
from .firing import Firing, either

_QUOTED_ENTITY = re.compile(r"""(?:['"]|\bstates\.)([a-z_]+\.[a-z0-9_]+)\b""")


def changes_of(entity_id: str) -> dict[str, Symbol]:
    """Return the variables of a trigger that an entity's change fires."""
    entity = Const(entity_id)
    return {
        "entity_id": entity,
        "from_state": StateOf(entity, BEFORE),
        "to_state": StateOf(entity, FIRED),
    }


def becomes_true(test: Formula) -> Formula:
    """Return the test that a formula is true and, just before, was not."""
    return build.all_of([passes(test), build.negate(pin(BEFORE, passes(test)))])


def is_revised(entity_id: str) -> Formula:
    """Return the test that an entity's state or any attribute has just changed."""
    revision = reading(entity_id, rules.REVISION)
    return build.compare("!=", pin(BEFORE, revision), revision)


def _each_entity(
    describe: Callable[[Yaml, Scope, str], Firing],
) -> Callable[[Yaml, Scope], Iterator[Firing]]:
    """Return the translation of a trigger that watches each entity on its own.

    The entity's name is put before the description that `describe` gives.
    """

    def translate(raw: Yaml, scope: Scope) -> Iterator[Firing]:
        for written in dict.fromkeys(split_ids(raw.get("entity_id"))):
            if (entity_id := resolve_entity(written, scope.inventory)) is None:
                raise Untranslatable
            firing = describe(raw, scope, entity_id)
            name = scope.inventory.name(entity_id)
            if attribute := raw.get("attribute"):
                name = f"the {attribute} of {name}"
            options = {
                key: lift(raw.get(key)) for key in ("attribute", "above", "below")
            }
            variables = {**changes_of(entity_id), **options}
            if "zone" in raw:
                variables["zone"] = StateOf(Const(str(raw["zone"])))
                variables["event"] = Const(str(raw.get("event", "enter")))
            yield replace(
                firing, description=f"{name} {firing.description}", variables=variables
            )

    return translate


def _matches(raw: Yaml, key: str, scope: Scope, value: Symbol) -> Formula:
    """Return the test of a value against `key` ("to" or "from") and `not_<key>`."""
    for written, operator in ((raw.get(key), "in"), (raw.get(f"not_{key}"), "not in")):
        if written is not None and written != "*":
            states: list[Any] = as_list(written)
            if "attribute" not in raw and not all(isinstance(s, str) for s in states):
                raise ConfigError(f"The state in '{key}' needs quotes", at=raw)
            return compare(scope, operator, value, lift(states))
    return TRUE


@_each_entity
def state(raw: Yaml, scope: Scope, entity_id: str) -> Firing:
    """Translate `trigger: state`."""
    attribute = raw.get("attribute")
    field = fields.ATTRIBUTE + str(attribute) if attribute else fields.RAW_STATE
    written = (tuple(map(str, as_list(raw.get(key) or []))) for key in ("from", "to"))
    change = StateChange(reading(entity_id, field), *written)
    if not raw.keys() & {"from", "to", "not_from", "not_to"} and attribute is None:
        return Firing("changes", (entity_id,), is_revised(entity_id), change=change)
    old, new = (
        watched(scope, StateOf(Const(entity_id), moment), attribute)
        for moment in (BEFORE, None)
    )
    tests = [
        compare(scope, "!=", old, new),
        _matches(raw, "from", scope, old),
        _matches(raw, "to", scope, new),
    ]
    ends = (f" {key} {either(raw[key])}" for key in ("from", "to") if raw.get(key))
    clause = "changes" + "".join(ends)
    return Firing(clause, (entity_id,), build.all_of(tests), change=change)


@_each_entity
def numeric_state(raw: Yaml, scope: Scope, entity_id: str) -> Firing:
    """Translate `trigger: numeric_state`."""
    limits = {key: raw[key] for key in ("above", "below") if raw.get(key) is not None}
    if not limits:
        raise ConfigError("This trigger needs 'above' or 'below'", at=raw)
    value = numeric_value(raw, scope, StateOf(Const(entity_id)))
    test = in_range(scope, value, raw.get("above"), raw.get("below"))
    words = (f"{key} {scope.inventory.name(str(v))}" for key, v in limits.items())
    return Firing(f"goes {' and '.join(words)}", (entity_id,), becomes_true(test))


@_each_entity
def zone(raw: Yaml, scope: Scope, entity_id: str) -> Firing:
    """Translate `trigger: zone`."""
    inside = in_zone(scope, StateOf(Const(entity_id)), raw.get("zone"))
    name = scope.inventory.name(str(raw.get("zone")))
    enters = raw.get("event", "enter") == "enter"
    crosses = becomes_true(inside if enters else build.negate(inside))
    located = build.compare("!=", reading(entity_id), Const("unavailable"))
    fires = build.all_of([crosses, located, pin(BEFORE, located)])
    return Firing(f"{'enters' if enters else 'leaves'} {name}", (entity_id,), fires)


def template(raw: Yaml, scope: Scope) -> Iterator[Firing]:
    """Translate `trigger: template`."""
    test = translate_test(str(raw.get("value_template")), scope, lenient=True)
    sources: list[str] = []
    modelled = True
    for node in walk(test):
        match node:
            case Field(Const(str(entity_id)), _):
                sources.append(entity_id)
            case Clock():
                sources.append(rules.CLOCK)
            case Opaque(_, source, _, _):
                sources += _QUOTED_ENTITY.findall(source) or [f"template:{source}"]
                modelled = False
    unique = tuple(dict.fromkeys(sources)) or ("template:constant",)
    alone = len(unique) == 1 and rules.is_entity(unique[0]) and modelled
    variables = changes_of(unique[0]) if alone else {}
    if modelled and not any(map(rules.is_entity, unique)):
        variables = dict.fromkeys(("entity_id", "from_state", "to_state"), lift(None))
    yield Firing(
        "its template becomes true", unique, becomes_true(test), variables, modelled
    )
