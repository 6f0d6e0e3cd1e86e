"""The actions of Home Assistant's own entities and helpers: targets and schemas."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from types import SimpleNamespace
from typing import Any

import probatio
import yaml
from homeassistant.core import SupportsResponse
from homeassistant.helpers import config_validation as cv

from ...loaders.folder.declarations import HELPERS, PLATFORMS
from ...model.yaml_nodes import as_mapping, mappings
from ...model.yaml_values import as_list
from .core_stand_in import COMPONENTS, core_module, is_core

#: The domains whose actions only Home Assistant defines, with hardly an exception.
DOMAINS = (
    PLATFORMS | HELPERS.keys() | {"automation", "script", "persistent_notification"}
)
#: The domains that also have an action for each script, notifier or voice.
OPEN_DOMAINS = ("notify", "script", "tts")
#: Like those of helpers, these take just the fields that their descriptions have.
FULLY_DESCRIBED = (
    *("automation.trigger", "automation.turn_off", "automation.turn_on"),
    *("logbook.log", "mqtt.publish", "persistent_notification.create"),
    *("persistent_notification.dismiss", "script.turn_on", "tts.speak"),
)
#: The actions that a release may still describe, although it no longer has them.
_WITHDRAWN = {
    "vacuum": ("turn_on", "turn_off", "toggle", "start_pause"),
    "weather": ("get_forecast",),
}


@dataclass(frozen=True, slots=True)
class Action:
    """What one action takes."""

    #: The domains of the entities that it acts on. Empty if it takes any, or none.
    domains: frozenset[str] = frozenset()
    needs_target: bool = False
    #: The validator of its data, target included.
    schema: Callable[[Any], object] | None = None
    #: None if that is not known.
    response: SupportsResponse | None = None


def names_in(domain: str) -> list[str]:
    """Return the names of the actions that Home Assistant has in a domain."""
    return [*_described(domain)]


@cache
def action_called(action: str) -> Action | None:
    """Return what an action takes, if that is known."""
    domain, _, name = action.partition(".")
    if name not in _described(domain):
        notify = core_module("notify") if domain == "notify" else None
        return Action(schema=notify.NOTIFY_SERVICE_SCHEMA) if notify else None
    about = as_mapping(_described(domain)[name])
    filters = as_list(as_mapping(about.get("target")).get("entity"))
    domains = [as_list(as_mapping(each).get("domain")) for each in filters]
    described = Action(
        domains=frozenset(d for ds in domains for d in ds if all(domains)),
        needs_target="target" in about and domain != "script",
    )
    if domain in HELPERS or action in FULLY_DESCRIBED:
        return replace(described, schema=_from_fields(about))
    if domain not in DOMAINS:
        return replace(described, needs_target=False)
    schema, response = _registered(domain).get(name, (None, None))
    return replace(described, schema=schema, response=response)


@cache
def _described(domain: str) -> Mapping[str, Any]:
    if not is_core(domain, "services.yaml"):
        return {}
    text = (COMPONENTS / domain / "services.yaml").read_bytes()
    described = as_mapping(yaml.load(text, yaml.CSafeLoader))
    gone = {*_WITHDRAWN.get(domain, ())}
    gone -= _registered(domain).keys() if gone else gone
    return {k: about for k, about in described.items() if k[0] != "." and k not in gone}


def _from_fields(about: Mapping[str, Any]) -> Callable[[Any], object]:
    """Return a schema that checks only the names of the described fields."""
    fields = {
        name: as_mapping(field)
        for section in mappings(about)
        for name, field in as_mapping(section.get("fields")).items()
    }
    keys: dict[Any, Any] = {
        probatio.Required(name) if _is_needed(field) else name: object
        for name, field in fields.items()
    }
    others = (*map(str, cv.ENTITY_SERVICE_FIELDS), "metadata", "variables")
    return probatio.Schema(dict.fromkeys(others, object) | keys)


def _is_needed(field: Mapping[str, Any]) -> bool:
    return bool(field.get("required")) and "default" not in field


@cache
def _registered(domain: str) -> Mapping[str, tuple[Any, SupportsResponse]]:
    """Return the schemas that an integration registers, without setting it up."""
    found: dict[str, tuple[Any, SupportsResponse]] = {}

    def of_entities(name: str, schema: Any, *more: Any, **options: Any) -> None:
        if schema is None or isinstance(schema, dict):
            schema = cv.make_entity_service_schema(schema)
        plain(domain, name, None, schema, *more[2:], **options)

    def plain(
        domain: str,
        service: str,
        service_func: object,
        schema: Any = None,
        supports_response: SupportsResponse = SupportsResponse.NONE,
        **_options: Any,
    ) -> None:
        del domain, service_func  # Some integrations pass these by name.
        found[service] = (schema, supports_response)

    component = SimpleNamespace(
        async_register_entity_service=of_entities,
        async_register_batched_entity_service=of_entities,
    )
    services = SimpleNamespace(async_register=plain)
    recorder = SimpleNamespace(data=defaultdict(lambda: component), services=services)
    if register := getattr(
        core_module(f"{domain}.services"), "async_setup_services", None
    ):
        register(recorder)
    return found
