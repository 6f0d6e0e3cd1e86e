"""Keeps the secrets of a running Home Assistant, and redacts them from text."""

import asyncio
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any

from homeassistant.const import ATTR_MODE
from homeassistant.core import HomeAssistant, callback
from homeassistant.helpers.singleton import singleton

from ...const import DOMAIN
from ...logic import fields
from ...model.configuration import Configuration
from ...model.credentials import PASSWORD_DOMAINS, SHORTEST
from ...model.inventory import Inventory
from ...model.redaction import REDACTED, Redactor
from .secret_finder import SecretFinder


class KnownSecrets:
    """Every secret seen so far in a running home, with methods that redact them.

    None is forgotten, as a policy with a mistake runs on in its last good version.
    """

    def __init__(self, hass: HomeAssistant) -> None:
        #: The names of the secrets in the `house_rules:` blocks, by their text.
        self.of_policies: dict[str, str] = {}
        self._hass = hass
        self._lock = asyncio.Lock()
        self._in_policies, self._in_automations = SecretFinder(), SecretFinder()
        self._used: dict[str, str] = {}
        self._credentials: set[str] = set()
        self._for_messages = self._for_text = self._for_errors = Redactor({})

    async def async_learn_policies(
        self, blocks: Iterable[Any], inventory: Inventory
    ) -> None:
        """Add the secrets of the `house_rules:` blocks."""
        folder = self._hass.config.config_dir
        home = Configuration(folder=folder, inventory=inventory, house_rules=(*blocks,))
        found = await self._async_learn(self._in_policies, home)
        self.of_policies = self.of_policies | found

    async def async_learn_automations(self, home: Configuration) -> None:
        """Add the secrets of the automations, scripts and scenes."""
        await self._async_learn(self._in_automations, home)

    def message(self, text: str, passwords: Iterable[str] = ()) -> str:
        """Return a violation's message without codes and passwords.

        Other secrets stay: the message may be one itself, or a reading may equal one.
        """
        return self._without_passwords(self._for_messages.text(text), passwords)

    def text(self, text: str) -> str:
        """Return text without the secrets that are in use, except very short ones."""
        return self._without_passwords(self._for_text.text(text))

    def error(self, text: str) -> str:
        """Return an error's text without any secret, used or not."""
        return self._without_passwords(self._for_errors.text(text))

    def for_another_thread(self) -> Callable[[str], str]:
        """Return a function that does as `error` does now, and reads no states."""
        secrets, passwords = self._for_errors, _redactor_of(self._passwords())
        return lambda text: passwords.text(secrets.text(text))

    def _without_passwords(self, text: str, others: Iterable[str] = ()) -> str:
        passwords = self._passwords(others)
        return _redactor_of(passwords).text(text) if passwords else text

    def _passwords(self, others: Iterable[str] = ()) -> frozenset[str]:
        present = (
            state.state
            for state in self._hass.states.async_all(PASSWORD_DOMAINS)
            if is_password(state.attributes) and len(state.state) >= SHORTEST
        )
        return frozenset({*present, *others}).difference(fields.NO_VALUE)

    async def _async_learn(
        self, finder: SecretFinder, home: Configuration
    ) -> dict[str, str]:
        async with self._lock:
            return await self._hass.async_add_executor_job(self._learn, finder, home)

    def _learn(self, finder: SecretFinder, home: Configuration) -> dict[str, str]:
        self._used |= (found := finder.of(home, ()))
        self._credentials |= finder.credentials
        used = self._used
        self._for_messages = Redactor({text: used[text] for text in self._credentials})
        self._for_text = Redactor({t: used[t] for t in used if len(t) >= SHORTEST})
        defined = self._in_policies.defined | self._in_automations.defined
        unused = {text: name for text, name in defined.items() if len(text) >= SHORTEST}
        self._for_errors = Redactor(unused | used)
        return found


@callback
@singleton(f"{DOMAIN}_secrets")
def known_secrets(hass: HomeAssistant) -> KnownSecrets:
    """Return what is known of this Home Assistant's secrets."""
    return KnownSecrets(hass)


def is_password(attributes: Mapping[str, Any]) -> bool:
    """Return whether an entity's attributes, or capabilities, say `mode: password`."""
    return bool(attributes.get(ATTR_MODE) == "password")


@lru_cache(maxsize=8)
def _redactor_of(passwords: frozenset[str]) -> Redactor:
    return Redactor(dict.fromkeys(passwords, REDACTED))
