"""Raises repairs for automations and scripts that use House Rules wrongly."""

import time
from collections.abc import Callable, Iterator, Mapping
from math import inf
from typing import Any

from homeassistant.components.automation import EVENT_AUTOMATION_RELOADED
from homeassistant.config_entries import ConfigEntry, ConfigEntryState
from homeassistant.const import ATTR_ENTITY_ID, EVENT_SERVICE_REGISTERED, STATE_OFF
from homeassistant.core import HomeAssistant, callback, valid_entity_id
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.dispatcher import async_dispatcher_connect

from ...bridge import predicted_writes
from ...compiler import automation_syntax
from ...compiler.policies.policy_config import PolicyConfig
from ...compiler.policies.policy_names import id_of, likely_id
from ...const import DOMAIN
from ...loaders.live import internals
from ...loaders.live.registries import read_entity
from ...model.errors import ConfigError, closest
from ...model.yaml_values import as_list, is_template, split_ids
from .. import markdown, signals
from ..debounced_job import DebouncedJob
from ..repairs.issue_manager import Issue, IssueManager

#: Seconds for which one edit waits for others, such as that of the policy it names.
DELAY = 5.0
_PREFIX = "mention_"
#: The keys that say what a trigger, condition or step is, and where its options are.
_KINDS = {
    **dict.fromkeys(("trigger", "platform", "condition"), "options"),
    **dict.fromkeys(("action", "service"), "data"),
}

type _Use = tuple[str, Mapping[str, Any]]
"""One of our triggers, conditions or actions, with its options."""


class UsageRepairs:
    """The repairs for automations that name a missing policy, or misuse the guard.

    They are updated whenever the policies, automations, scripts or actions change.
    """

    def __init__(
        self,
        hass: HomeAssistant,
        entry: ConfigEntry,
        issues: IssueManager,
        policy_config: Callable[[], PolicyConfig],
    ) -> None:
        self.job = DebouncedJob(hass, entry, self._async_inspect)
        self._hass, self._entry = hass, entry
        self._issues, self._policy_config = issues, policy_config
        self._patient_until = -inf

    @callback
    def async_start(self, patient_until: float) -> None:
        """Start. Until `patient_until`, actions and entities may still be loading."""
        hass, on_unload = self._hass, self._entry.async_on_unload
        self._patient_until = patient_until

        @callback
        def async_changed(*_event: object) -> None:
            self.job.async_request_at_leisure(DELAY)

        on_unload(async_dispatcher_connect(hass, signals.POLICY_CONFIG, async_changed))
        for event in (
            EVENT_AUTOMATION_RELOADED,
            EVENT_SERVICE_REGISTERED,  # A script that is saved is registered anew.
            er.EVENT_ENTITY_REGISTRY_UPDATED,
        ):
            on_unload(hass.bus.async_listen(event, async_changed))
        self.job.async_request(0)

    async def _async_inspect(self) -> None:
        hass = self._hass
        if (patience := self._patient_until - time.time()) > 0:
            self.job.async_request(patience)
            return
        try:
            loaded = [*internals.automations(hass), *internals.scripts(hass)]
        except internals.UnsupportedVersion:  # The analysis has a repair for this.
            return
        uses = await hass.async_add_executor_job(
            lambda: {
                each.entity_id: [*_uses(each.config)] for each in loaded if each.valid
            }
        )
        if self.job.stopped:
            return
        issues = {}
        for entity_id, found in uses.items():
            state = hass.states.get(entity_id)
            if not state or (state.domain, state.state) == ("automation", STATE_OFF):
                continue
            if lines := {
                m.explanation: None for u in found for m in self._mistakes(*u)
            }:
                bullets = markdown.bullets(map(markdown.text, lines), of=lines)
                said = {"name": state.name, "entity_id": entity_id, "mistakes": bullets}
                issues[_PREFIX + entity_id] = Issue("mention", said)
        self._issues.async_replace(_PREFIX, issues)

    def _mistakes(self, kind: str, options: Mapping[str, Any]) -> Iterator[ConfigError]:
        policy_config = self._policy_config()
        if not any(mistake.hides_policies for mistake in policy_config.mistakes):
            policies = policy_config.policies
            ids = {p.id for p in policies} | {m.policy for m in policy_config.mistakes}
            for written in map(str, as_list(options.get("policy"))):
                meant = id_of(written, policies, read_entity(self._hass, written, None))
                if not is_template(written) and meant not in ids:
                    cause = f"There is no policy '{written}'"
                    yield ConfigError(cause, suggestion=likely_id(written, policies))
        action = options.get("action")
        is_guard = kind == automation_syntax.ALLOWS
        if is_guard and isinstance(action, str) and not is_template(action):
            yield from self._mistakes_in_guard(action.lower(), options)

    def _mistakes_in_guard(
        self, action: str, options: Mapping[str, Any]
    ) -> Iterator[ConfigError]:
        hass, domain = self._hass, action.partition(".")[0]
        entries = hass.config_entries.async_entries(domain)
        is_away = any(entry.state is not ConfigEntryState.LOADED for entry in entries)
        if predicted_writes.async_is_missing(hass, action) and not is_away:
            suggestion = predicted_writes.likely_action(action)
            yield ConfigError(f"There is no action {action}", suggestion=suggestion)
        if predicted_writes.lacks_target(action, options):
            yield ConfigError(f"The action {action} needs a target")
        elif _is_literal(options) and (
            fault := predicted_writes.async_fault_in_data(hass, action, options)
        ):
            yield ConfigError(f"The data does not suit {action}: {fault}")
        target = options.get("target")
        if not (predicted_writes.is_understood(action) and isinstance(target, Mapping)):
            return
        registry = er.async_get(hass)
        for entity_id in filter(valid_entity_id, split_ids(target.get(ATTR_ENTITY_ID))):
            is_reached = entity_id.partition(".")[0] in (domain, "group")
            if not (hass.states.get(entity_id) or registry.async_get(entity_id)):
                similar = closest(entity_id, hass.states.async_entity_ids(domain))
                yield ConfigError(f"There is no entity {entity_id}", suggestion=similar)
            elif not is_reached and domain != "homeassistant":
                yield ConfigError(f"The action {action} does nothing to {entity_id}")


def _is_literal(options: Mapping[str, Any]) -> bool:
    """Return whether a guard's target and data are mappings with no templates."""
    parts = [options.get(key) or {} for key in ("target", "data")]
    are_mappings = all(isinstance(part, Mapping) for part in parts)
    return are_mappings and not any(map(is_template, automation_syntax.nodes(parts)))


def _uses(config: Any) -> Iterator[_Use]:
    for node in automation_syntax.nodes(config):
        for key, place in _KINDS.items() if isinstance(node, Mapping) else ():
            kind, options = node.get(key), node.get(place)
            is_ours = isinstance(kind, str) and kind.startswith(f"{DOMAIN}.")
            if is_ours and isinstance(options, Mapping):
                yield str(kind), options
