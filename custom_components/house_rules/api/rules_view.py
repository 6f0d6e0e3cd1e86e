"""The commands of the Rules tab: the list of policies, their form, and saving."""

from functools import cache

import probatio as vol
from homeassistant.const import Platform
from homeassistant.core import HomeAssistant
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import entity_registry as er

from ..compiler.policies.policy_names import policy_unique_id
from ..compiler.policies.starter_suggestions import obstacles
from ..compiler.policies.starters import catalogue
from ..compiler.policies.stored import is_stored, sole_declaration
from ..const import DOMAIN
from ..loaders.secrets.known_secrets import known_secrets
from ..logic.policy import Location
from ..model.errors import ConfigError
from ..runtime.monitoring.policy_editor import ChangedMeanwhile, starter_text
from ..runtime.notifications import notify_calls
from ..runtime.runtime_data import RuntimeData
from .draft_view import async_parse
from .form.layout import Choices, fill_in
from .typed_yaml import load_typed
from .ws_command import PAGED, Json, command, page

POLICIES_A_PAGE = 50
_YAML = {vol.Required("yaml"): str}
#: A policy as it was when it was opened.
_OPENED = {vol.Required("id"): str, vol.Required("yaml"): str}

type _Row = tuple[str, Location | None, str | None]
"""A policy's id, and either its place in the user's files or its YAML to edit."""


@command("rules", PAGED | {vol.Optional("search", default=""): str})
async def rules(hass: HomeAssistant, runtime: RuntimeData, message: Json) -> Json:
    """Return the policies by name, with those that have a mistake."""
    in_files, policies = runtime.editor.in_files(), runtime.policies
    rows: list[_Row] = [(k, None, v) for k, v in runtime.editor.texts().items()]
    rows += [(policy_id, place, None) for policy_id, place in in_files.items()]

    def text(row: _Row) -> str:
        name = policies[row[0]].name if row[0] in policies else ""
        return f"{name} {row[0]}".strip().casefold()

    found = [row for row in rows if message["search"].casefold() in text(row)]
    shown = page(
        sorted(found, key=text),
        message["offset"],
        POLICIES_A_PAGE,
        lambda row: _row(hass, runtime, *row),
    )
    members = cache(runtime.watcher.inventory().members)

    def count_entities() -> None:
        for item in shown["items"]:
            policy = policies.get(item["id"])
            item["entities"] = policy and len(policy.elements(members))

    await hass.async_add_executor_job(count_entities)
    return {"policies": shown, "total": len(rows)}


@command("rules/starters", {})
async def starters(hass: HomeAssistant, runtime: RuntimeData, _message: Json) -> Json:
    """Return the starters that are not in use, each with why it may not fit."""
    why_not = await hass.async_add_executor_job(
        obstacles, runtime.watcher.inventory(), hass.config.units.temperature_unit
    )
    used = {*runtime.editor.texts(), *runtime.editor.in_files()}
    return {
        "starters": [
            {
                "name": catalogue()[name].name,
                "description": catalogue()[name].description,
                "obstacle": obstacle,
                "yaml": starter_text(name),
            }
            for name, obstacle in why_not.items()
            if name not in used
        ]
    }


@command("rules/form", _YAML | {vol.Optional("values"): dict})
async def form(hass: HomeAssistant, runtime: RuntimeData, message: Json) -> Json:
    """Return the form of some YAML, and the YAML as the `values` change it."""
    choices = Choices(
        inventory=runtime.watcher.inventory(),
        degrees=hass.config.units.temperature_unit,
        recipients=notify_calls.available(hass),
    )
    try:
        return await hass.async_add_executor_job(
            fill_in, message["yaml"], message.get("values"), choices
        )
    except ConfigError as mistake:
        raise HomeAssistantError(mistake.explanation) from None


@command("rules/save", _YAML | {vol.Optional("opened"): _OPENED})
async def save(hass: HomeAssistant, runtime: RuntimeData, message: Json) -> Json:
    """Add a policy, or replace the one that was `opened`."""
    text = message["yaml"]
    policy_config, _ = await async_parse(hass, runtime, message, whole=True)
    try:
        sole_declaration(await hass.async_add_executor_job(load_typed, text))
    except ConfigError as mistake:
        raise HomeAssistantError(mistake.explanation) from None
    return await _async_change(runtime, message, (policy_config.policies[0].id, text))


@command("rules/delete", {vol.Required("opened"): _OPENED})
async def delete(_hass: HomeAssistant, runtime: RuntimeData, message: Json) -> Json:
    """Delete the policy that was `opened`."""
    return await _async_change(runtime, message, None)


async def _async_change(
    runtime: RuntimeData, message: Json, new: tuple[str, str] | None
) -> Json:
    """Make a change. If somebody else was first, return their version instead."""
    opened = message.get("opened")
    try:
        await runtime.editor.async_change(
            opened and (opened["id"], opened["yaml"]), new
        )
    except ChangedMeanwhile as change:
        return {"done": False, "theirs": change.text}
    return {"done": True}


def _row(
    hass: HomeAssistant,
    runtime: RuntimeData,
    policy_id: str,
    place: Location | None,
    text: str | None,
) -> Json:
    secrets, policy = known_secrets(hass), runtime.policies.get(policy_id)
    mistakes = [
        secrets.error(each.explanation)
        for each in runtime.policy_repairs.mistakes
        if each.policy == policy_id
    ]
    row = {
        "id": policy_id,
        "name": policy.name if policy else policy_id,
        "yaml": text,
        "where": place and str(place.relative_to(hass.config.config_dir)),
        "mistakes": mistakes,
    }
    is_in_store = policy_id in runtime.editor.stored and text is not None
    if policy is None or (is_in_store and not is_stored(policy.location)):
        return row
    names = notify_calls.available(hass)
    return row | {
        "severity": policy.severity,
        "for": policy.delay,
        "limits": [*map(secrets.text, policy.limits)],
        "recipients": [secrets.text(names.get(each, each)) for each in policy.notify],
        "switch": er.async_get(hass).async_get_entity_id(
            Platform.SWITCH, DOMAIN, policy_unique_id(policy_id)
        ),
    }
