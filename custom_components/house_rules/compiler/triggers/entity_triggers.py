"""The triggers that fire when an entity changes."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from ...analysis.rules import BEFORE, CLOCK, FIRED, REVISION, is_entity, pin, reading
from ...logic import build
from ...logic.formula import TRUE, Clock, Const, Field, Formula, Opaque, walk
from ...model.configuration import Yaml
from ...model.errors import ConfigError
from ...model.yaml_values import as_list, resolve_entity, split_ids
from ..conditions.entity_tests import in_range, in_zone, watched
from ..conditions.translate_conditions import numeric_value
from ..jinja import Scope, StateOf, translate_test
from ..jinja.comparisons import compare
from ..jinja.symbols import Symbol, Untranslatable, lift, passes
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
    """Return the test that a test is true and, just before, was not."""
    return build.all_of([passes(test), build.negate(pin(BEFORE, passes(test)))])


def is_revised(entity_id: str) -> Formula:
    """Return the test that an entity's state or any attribute has just changed."""
    revision = reading(entity_id, REVISION)
    return build.compare("!=", pin(BEFORE, revision), revision)


def _each_entity(
    describe: Callable[[Yaml, Scope, str], tuple[str, Formula]],
) -> Callable[[Yaml, Scope], Iterator[Firing]]:
    """Return the translation of a trigger that watches each entity on its own."""

    def translate(raw: Yaml, scope: Scope) -> Iterator[Firing]:
        for written in dict.fromkeys(split_ids(raw.get("entity_id"))):
            if (entity_id := resolve_entity(written, scope.inventory)) is None:
                raise Untranslatable
            clause, fires = describe(raw, scope, entity_id)
            name = scope.inventory.name(entity_id)
            if attribute := raw.get("attribute"):
                name = f"the {attribute} of {name}"
            echoed = {
                key: lift(raw.get(key)) for key in ("attribute", "above", "below")
            }
            variables = {**changes_of(entity_id), **echoed}
            if "zone" in raw:
                variables["zone"] = StateOf(Const(str(raw["zone"])))
                variables["event"] = Const(str(raw.get("event", "enter")))
            yield Firing(f"{name} {clause}", (entity_id,), fires, variables)

    return translate


def _matches(raw: Yaml, key: str, scope: Scope, value: Symbol) -> Formula:
    """Return the test that a value is as `to` and `not_to`, or `from`, ask."""
    for written, operator in ((raw.get(key), "in"), (raw.get(f"not_{key}"), "not in")):
        if written is not None and written != "*":
            states: list[Any] = as_list(written)
            if "attribute" not in raw and not all(isinstance(s, str) for s in states):
                raise ConfigError(f"The state in '{key}' needs quotes", at=raw)
            return compare(scope, operator, value, lift(states))
    return TRUE


@_each_entity
def state(raw: Yaml, scope: Scope, entity_id: str) -> tuple[str, Formula]:
    """Translate `trigger: state`."""
    attribute = raw.get("attribute")
    if not raw.keys() & {"from", "to", "not_from", "not_to"} and attribute is None:
        return "changes", is_revised(entity_id)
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
    return "changes" + "".join(ends), build.all_of(tests)


@_each_entity
def numeric_state(raw: Yaml, scope: Scope, entity_id: str) -> tuple[str, Formula]:
    """Translate `trigger: numeric_state`."""
    limits = {key: raw[key] for key in ("above", "below") if raw.get(key) is not None}
    if not limits:
        raise ConfigError("This trigger needs 'above' or 'below'", at=raw)
    value = numeric_value(raw, scope, StateOf(Const(entity_id)))
    test = in_range(scope, value, raw.get("above"), raw.get("below"))
    words = (f"{key} {scope.inventory.name(str(v))}" for key, v in limits.items())
    return f"goes {' and '.join(words)}", becomes_true(test)


@_each_entity
def zone(raw: Yaml, scope: Scope, entity_id: str) -> tuple[str, Formula]:
    """Translate `trigger: zone`."""
    inside = in_zone(scope, StateOf(Const(entity_id)), raw.get("zone"))
    name = scope.inventory.name(str(raw.get("zone")))
    enters = raw.get("event", "enter") == "enter"
    crosses = becomes_true(inside if enters else build.negate(inside))
    located = build.compare("!=", reading(entity_id), Const("unavailable"))
    fires = build.all_of([crosses, located, pin(BEFORE, located)])
    return f"{'enters' if enters else 'leaves'} {name}", fires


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
                sources.append(CLOCK)
            case Opaque(_, source, _, _):
                sources += _QUOTED_ENTITY.findall(source) or [f"template:{source}"]
                modelled = False
    unique = tuple(dict.fromkeys(sources)) or ("template:constant",)
    alone = len(unique) == 1 and is_entity(unique[0]) and modelled
    variables = changes_of(unique[0]) if alone else {}
    yield Firing(
        "its template becomes true", unique, becomes_true(test), variables, modelled
    )
