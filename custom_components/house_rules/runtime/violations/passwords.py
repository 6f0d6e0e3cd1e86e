"""Keeps passwords out of what is said of a violation, or of a live conflict."""

from collections.abc import Iterator
from dataclasses import replace

from homeassistant.core import HomeAssistant

from ...analysis.report.findings import Finding
from ...loaders.secrets.known_secrets import is_password, known_secrets
from ...logic import fields
from ...model.credentials import PASSWORD_DOMAINS, is_credential
from ...model.entity_record import EntityRecord
from ...model.redaction import REDACTED
from ...monitor.episodes import Episode
from ...monitor.explain import Fact

_STATES = (fields.STATE, fields.RAW_STATE, fields.VALUE)


def without_passwords(hass: HomeAssistant, episode: Episode) -> Episode:
    """Return an episode with no password among its facts. Its records keep theirs."""
    facts = tuple(
        fact._replace(value=REDACTED) if _is_secret(hass, episode, fact) else fact
        for fact in episode.facts
    )
    if facts == episode.facts:
        return episode
    return replace(episode, facts=facts, measurements=())


def redacted(hass: HomeAssistant, episode: Episode, text: str) -> str:
    """Return an episode's message, or an error in it, without codes and passwords."""
    return known_secrets(hass).message(text, _passwords(hass, episode))


def redacted_sighting(hass: HomeAssistant, finding: Finding) -> Finding:
    """Return a conflict that was seen live without the secrets in its sentences."""
    hide = known_secrets(hass).text
    witness = replace(finding.witness, lines=tuple(map(hide, finding.witness.lines)))
    return replace(finding, summary=hide(finding.summary), witness=witness)


def _is_secret(hass: HomeAssistant, episode: Episode, fact: Fact) -> bool:
    if fact.value is None or fact.value in ("", *fields.NO_VALUE):
        return False
    if fact.field.startswith(fields.ATTRIBUTE):
        return is_credential(fact.field)
    return fact.field in _STATES and _is_helper(hass, episode, fact.element)


def _is_helper(hass: HomeAssistant, episode: Episode, element: str) -> bool:
    """Return whether an element is a password helper, or was at the episode's start."""
    if element.partition(".")[0] not in PASSWORD_DOMAINS:
        return False
    record = episode.records.get(element)
    if isinstance(record, EntityRecord) and is_password(record.attributes):
        return True
    state = hass.states.get(element)
    return state is not None and is_password(state.attributes)


def _passwords(hass: HomeAssistant, episode: Episode) -> Iterator[str]:
    """Yield the passwords that an episode has read, which may have changed since."""
    for fact in episode.facts:
        if _is_secret(hass, episode, fact):
            yield str(fact.value)
    for element, record in episode.records.items():
        if _is_helper(hass, episode, element):
            yield str(record.get(fields.STATE))
