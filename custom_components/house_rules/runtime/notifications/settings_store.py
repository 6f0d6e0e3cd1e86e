"""The notification settings in force: those of the YAML, and those of the panel."""

from collections.abc import Callable, Mapping
from typing import Any

import probatio as vol
from homeassistant.core import CALLBACK_TYPE, Event, HomeAssistant, callback
from homeassistant.helpers.area_registry import EVENT_AREA_REGISTRY_UPDATED
from homeassistant.helpers.floor_registry import EVENT_FLOOR_REGISTRY_UPDATED
from homeassistant.helpers.label_registry import EVENT_LABEL_REGISTRY_UPDATED

from ...bridge.token_bucket import TokenBucket
from ...compiler.policies.notification_settings import (
    NotificationSettings,
    parse_settings,
)
from ...compiler.policies.policy_config import PolicyConfig
from ...const import DOMAIN
from ...loaders.live.registries import read_inventory
from .. import markdown
from ..repairs.issue_manager import Issue, IssueManager
from ..storage.throttled_store import Data, Stores

ISSUE_ID = "recipients_missing"
_REGISTRY_EVENTS: tuple[Any, ...] = (
    EVENT_AREA_REGISTRY_UPDATED,
    EVENT_FLOOR_REGISTRY_UPDATED,
    EVENT_LABEL_REGISTRY_UPDATED,
)


def _parsable(raw: Any) -> Any:
    parse_settings(raw)
    return raw


_SCHEMA = vol.Schema({"settings": _parsable}, required=True, extra=vol.ALLOW_EXTRA)


class SettingsStore:
    """The settings that the panel saved, and their merging with the YAML's.

    The panel's are kept as YAML would write them. A key that both have is the YAML's.
    """

    def __init__(
        self,
        hass: HomeAssistant,
        stores: Stores,
        issues: IssueManager,
        changed: Callable[[], None],
    ) -> None:
        """`changed` is called when the panel has saved."""
        self.current = NotificationSettings()
        #: The parsed keys of the YAML.
        self.from_yaml: Mapping[str, Any] = {}
        #: The panel's keys, as written.
        self.stored: Data = {}
        self._hass, self._issues, self._changed = hass, issues, changed
        self._store = stores.add(
            f"{DOMAIN}.notifications", _SCHEMA, self._data, self._restore
        )
        self._writes = TokenBucket(burst=20, seconds=1)

    async def _restore(self, data: Data) -> None:
        self.stored = data["settings"]
        self._merge()

    @callback
    def async_listen(self) -> list[CALLBACK_TYPE]:
        """Follow the registries, and return the callbacks that stop that."""
        listen = self._hass.bus.async_listen
        return [listen(event, self._async_inspect) for event in _REGISTRY_EVENTS]

    @callback
    def async_follow(self, policy_config: PolicyConfig) -> None:
        """Take the YAML's settings. After a mistake, the last good keys stay."""
        kept = {} if policy_config.has_all_notifications else self.from_yaml
        self.from_yaml = {**kept, **policy_config.notifications}
        self._merge()
        self._async_inspect()

    @callback
    def async_save(self, raw: Data) -> None:
        """Replace the panel's settings, or raise a `ConfigError`."""
        parse_settings(raw)
        hidden = {key: v for key, v in self.stored.items() if key in self.from_yaml}
        self.stored = raw | hidden
        self._store.async_changed(self._writes)
        self._merge()
        self._async_inspect()
        self._changed()

    @callback
    def _async_inspect(self, _event: Event[Any] | None = None) -> None:
        """Raise or clear the repair for areas, floors and labels that do not exist."""
        named = [each for rule in self.current.recipients for each in rule.references()]
        lines = []
        if named:
            inventory, folder = read_inventory(self._hass, {}), self._hass.config.path()
            for mistake in filter(None, (each.mistake(inventory) for each in named)):
                place = mistake.location and mistake.location.relative_to(folder)
                lines.append(f"{place or 'In the panel'}: {mistake.explanation}")
        listing = markdown.bullets(map(markdown.text, lines), of=lines)
        issue = Issue(ISSUE_ID, {"mistakes": listing}) if lines else None
        self._issues.async_set(ISSUE_ID, issue)

    def _merge(self) -> None:
        fields = {**parse_settings(self.stored), **self.from_yaml}
        self.current = NotificationSettings(**fields)

    def _data(self) -> Data:
        return {"settings": self.stored}
