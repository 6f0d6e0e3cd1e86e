"""Reads the `enabled` key of a trigger, condition or step."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...logic.formula import FALSE, UNKNOWN, Const, Formula
from ...logic.functions import boolean
from ...model.configuration import Yaml
from ...model.errors import ConfigError
from ...model.yaml_values import is_template
from ..jinja.operators import truth
from ..jinja.scope import Scope
from ..jinja.symbols import passes
from ..jinja.templates import translate_data, translate_test


class EnabledError(ConfigError):
    """The error raised when Home Assistant cannot render an `enabled` template."""


def enabled(raw: Any, scope: Scope) -> Formula:
    """Return whether a condition or step is enabled. Its template has no variables."""
    test = _rendered(raw, scope, {})
    if test is UNKNOWN:
        raise EnabledError(
            "This 'enabled' template fails: it cannot read states, the time "
            "or variables",
            at=raw,
        )
    return test


def trigger_enabled(raw: Yaml, scope: Scope) -> Formula:
    """Return whether a trigger is enabled. One whose template fails is not.

    Nor is one with no entities, as when a blueprint's input is left empty.
    """
    if [] in (raw.get("entity_id"), raw.get("at"), raw.get("event_type")):
        return FALSE
    return passes(_rendered(raw, scope, scope.variables))


def _rendered(raw: Any, scope: Scope, variables: Mapping[str, Any]) -> Formula:
    written = raw.get("enabled", True) if isinstance(raw, Mapping) else True
    if not is_template(written):
        return Const(boolean(written) is not False)
    if scope.policy:
        return translate_test(str(written), scope, lenient=True)
    limited = replace(scope, variables=variables, limited=True)
    return truth(translate_data(written, limited))
