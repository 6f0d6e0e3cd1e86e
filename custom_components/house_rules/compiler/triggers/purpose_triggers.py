"""Purpose-specific triggers, such as `light.turned_on` and `window.opened`."""

from collections.abc import Iterator

from ...analysis.rules import BEFORE, pin, reading
from ...logic import build, fields
from ...logic.formula import Const, Formula
from ...model.configuration import Yaml
from ..conditions.entity_tests import watched
from ..conditions.purpose_conditions import entity_passes, has_one_of, is_counted
from ..conditions.purposes import Purpose, PurposeSubject, targets
from ..conditions.purposes_table import TRIGGERS
from ..jinja.comparisons import compare
from ..jinja.scalar_functions import has_value
from ..jinja.scope import Scope
from ..jinja.symbols import StateOf, Untranslatable
from .entity_triggers import changes_of
from .firing import Firing

#: The domains whose state is the time of the last event, and `unknown` until then.
_STATELESS = {"button", "event", "input_button", "scene"}
#: The options that are understood. Those in `_DEFAULTS` are, only at that value.
_OPTIONS = {"target", "behavior", "for", "threshold", "zone"}
_DEFAULTS = {"press_count": 1}


def purpose_trigger(name: str, raw: Yaml, scope: Scope) -> Iterator[Firing]:
    """Translate the trigger that `TRIGGERS` lists under a name."""
    purpose = TRIGGERS[name]
    options = {key for key, value in raw.items() if _DEFAULTS.get(key, ...) != value}
    if options - {*_OPTIONS, purpose.option}:
        raise Untranslatable  # A later release's option may narrow it in any way.
    members = {
        StateOf(Const(entity_id)): (entity_id, target.subject)
        for target in targets(purpose, raw, scope.inventory)
        for entity_id in target.members(scope.inventory)
    }
    counts = {s: is_counted(purpose, subject, s) for s, (_, subject) in members.items()}
    fits = {
        s: entity_passes(purpose, subject, raw, scope, s)
        for s, (_, subject) in members.items()
    }
    for state, (entity_id, subject) in members.items():
        others = [other for other in members if other != state]
        tests = [
            has_value(state),
            fits[state],
            _came_from(purpose, subject, scope, entity_id),
        ]
        if not purpose.repeats:
            tests.append(build.negate(pin(BEFORE, fits[state])))
        if raw.get("behavior") == "first":
            tests += (build.implies(counts[o], build.negate(fits[o])) for o in others)
        elif raw.get("behavior") in ("all", "last"):
            tests += (build.implies(counts[o], fits[o]) for o in others)
        happening = name.partition(".")[2].replace("_", " ")
        yield Firing(
            f'{scope.inventory.name(entity_id)} reports "{happening}"',
            (entity_id,),
            build.all_of(tests),
            changes_of(entity_id),
        )


def _came_from(
    purpose: Purpose, subject: PurposeSubject, scope: Scope, entity_id: str
) -> Formula:
    """Return the test that the entity's previous state lets the trigger fire."""
    old, new = (StateOf(Const(entity_id), moment) for moment in (BEFORE, None))
    if subject.domain in _STATELESS:
        before = old.read(fields.RAW_STATE)
        return build.all_of(
            build.compare("!=", before, value)
            for value in (reading(entity_id), Const("unavailable"))
        )
    tests = [has_value(old)]
    if purpose.origins:
        tests.append(has_one_of(purpose.origins, subject, scope, old))
    if purpose.repeats:
        values = (watched(scope, state, subject.attribute) for state in (old, new))
        tests.append(compare(scope, "!=", *values))
    return build.all_of(tests)
