"""Parses one policy from its YAML."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from homeassistant.helpers import config_validation as cv
from homeassistant.util import slugify
from probatio import Invalid

from ...logic import build, fields
from ...logic.formula import TRUE, Field, Formula, walk
from ...logic.policy import Policy, Responses
from ...logic.rewrite import rewriter
from ...model.errors import ConfigError, locate
from ...model.repeated_keys import repeated_keys
from .flaws import Flaw, unknown_names
from .forms import FormulaParser, enabled
from .notification_settings import targets
from .sets import SetDefinition
from .template_checks import check_template
from .typed_values import duration
from .validation import as_written, one_of, one_or_more, validated, within, word
from .variables import for_rendering, for_running, with_definitions

# The monitor writes formulas as Python expressions, which can nest only so far.
_DEEPEST = 60
#: The keys that decide when a policy fires.
_DECISIVE = (
    *("id", "forall", "variables", "distinct", "when", "always", "never"),
    *("clear_when", "for", "if_unknown"),
)


def parse_policy(raw: Any, parser: FormulaParser) -> Policy:
    """Return a policy, or raise its first `ConfigError`."""
    parser.references.extend(_repeats(raw))
    variables: list[tuple[str, SetDefinition]] = []
    if isinstance(raw, Mapping) and "forall" in raw:
        parser, variables = parser.bind(raw["forall"])
    if isinstance(raw, Mapping) and "variables" in raw:
        with within(raw["variables"], raw):
            scope = with_definitions(parser.scope, raw["variables"])
        parser = replace(parser, scope=scope)
    steps = one_or_more(_step)
    keys = {
        "id": _identifier,
        "name": word,
        "description": as_written,
        "forall": as_written,
        "variables": as_written,
        "distinct": cv.boolean,
        "when": parser.test,
        "always": parser.test,
        "never": parser.test,
        "clear_when": parser.test,
        "for": duration,
        "if_unknown": one_of("ignore", "violate"),
        "severity": one_of("info", "warning", "critical"),
        "message": lambda value: for_rendering(_message(value), parser.scope),
        "notify": targets,
        "on_violation": lambda value: for_running(steps(value), parser.scope),
        "on_restore": lambda value: for_running(steps(value), parser.scope),
        "resolve": one_of("priority"),
        "overrule_people": cv.boolean,
    }
    parts = validated(raw, "a policy", keys)
    if "id" not in parts:
        raise ConfigError("A policy needs an 'id'")
    if ("always" in parts) == ("never" in parts):
        raise ConfigError("A policy needs exactly one of 'always' and 'never'")
    bound = {name: parser.scope.variables[name] for name, _ in variables}
    parser.references.extend(unknown_names(raw, replace(parser.scope, variables=bound)))
    holds = parts.get("always", TRUE)
    if "never" in parts and enabled(raw["never"]):
        holds = build.negate(parts["never"])
    premise = _premise(replace(parser, references=[]), raw.get("always"))
    when, holds, cleared, premise = _finish(
        parts.get("when", TRUE), holds, parts.get("clear_when", TRUE), premise
    )
    return Policy(
        id=parts["id"],
        variables=tuple(variables),
        distinct=parts.get("distinct", False),
        when=when,
        holds=holds,
        premise=premise,
        clear_when=cleared if "clear_when" in parts else None,
        delay=parts.get("for", 0.0),
        violate_if_unknown=parts.get("if_unknown") == "violate",
        severity=parts.get("severity", "warning"),
        name=str(parts.get("name") or parts["id"].replace("_", " ").capitalize()),
        message=parts.get("message"),
        notify=parts.get("notify", ()),
        names_recipients="notify" in parts,
        location=locate(raw),
        responses=Responses(
            on_violation=tuple(parts.get("on_violation", ())),
            on_restore=tuple(parts.get("on_restore", ())),
            by_priority="resolve" in parts,
            overrule_people=parts.get("overrule_people", False),
        ),
    )


def _premise(parser: FormulaParser, raw: Any) -> Formula:
    """Return the `if` of a formula that is an implication, with that of its `then`."""
    match raw:
        case [only]:
            return _premise(parser, only)
        case {"if": test, "then": then}:
            return build.all_of([parser.test(test), _premise(parser, then)])
    return TRUE


def _repeats(raw: Any) -> Iterator[Flaw]:
    """Yield a flaw for each repeated key, or raise if it is a `_DECISIVE` one."""
    for key, value in raw.items() if isinstance(raw, Mapping) else ():
        for repeated in repeated_keys({key: value}):
            mistake = repeated.mistake()
            if key in _DECISIVE:
                # With two ids, it is two policies that lack a dash between them.
                mistake.hides_policies = key == "id"
                raise mistake
            yield Flaw(mistake.cause, mistake.location)


def _finish(*formulas: Formula) -> list[Formula]:
    """Refuse formulas that nest too deeply, and choose their kind of `last_changed`.

    A policy that looks for dropouts means the time of the dropout. For any other, a
    dropout within the grace period is no change.
    """
    level = set(formulas)
    for _ in range(_DEEPEST):
        level = {child for node in level for child in node.children}
    if level:
        raise ConfigError("This is too long for one expression. Use 'sum' or a list")
    nodes = set(walk(*formulas))

    def choose_last_changed(node: Formula) -> Formula:
        match node:
            case Field(element, fields.LAST_CHANGED) if (
                Field(element, fields.RAW_STATE) in nodes
                and Field(element, fields.STATE) not in nodes
            ):
                return Field(element, fields.RAW_LAST_CHANGED)
        return node

    return list(map(rewriter(choose_last_changed), formulas))


def written_id(raw: Any) -> str | None:
    """Return the id that a policy has or was meant to have, if it gives one."""
    value = raw.get("id") if isinstance(raw, Mapping) else None
    is_word = isinstance(value, str | int) and not isinstance(value, bool)
    return slugify(str(value)) or None if is_word else None


def _identifier(value: Any) -> str:
    if not (text := str(word(value))) or text != slugify(text):
        cause = "An 'id' has only lower-case letters, digits and underscores"
        raise ConfigError(cause, suggestion=slugify(text) or None)
    return text


def _message(value: Any) -> str:
    if isinstance(value, Mapping):
        raise Invalid("put quotes around a message that begins with {{")
    check_template(text := str(word(value)))
    return text


def _step(value: Any) -> Any:
    """Return an action as written. Home Assistant checks the rest of it."""
    if not isinstance(value, Mapping):
        raise Invalid("expected an action, such as 'action: climate.turn_off'")
    try:
        cv.determine_script_action(dict(value))
    except ValueError as error:
        raise Invalid("expected a key such as 'action', 'delay' or 'if'") from error
    return value
