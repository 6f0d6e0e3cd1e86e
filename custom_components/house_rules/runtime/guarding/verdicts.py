"""Answers `house_rules.allows`: whether an action is allowed, why, and how surely."""

import time
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from math import inf
from typing import Any, NamedTuple

from homeassistant.core import HomeAssistant, callback
from homeassistant.util import dt as dt_util

from ...bridge import predicted_writes
from ...bridge.guard import Guard
from ...compiler.policies.sets import SetDefinition
from ...loaders.live.direct_reader import DirectReader
from ...logic import fields
from ...logic.formula import Opaque, walk
from ...logic.policy import Policy
from ...model.inventory import Element
from ...model.site_calendar import calendar_at
from ...monitor.episodes import MOST_FACTS, Episode
from ...monitor.forecast import Forecast, ForecastTooLarge, Proposal, Uncertainty
from ...monitor.store import Record
from ..action_errors import invalid_call
from ..monitoring.policy_loader import PolicyLoader
from ..monitoring.watcher import Watcher
from ..violations.episode_wording import EpisodeWording
from .opaque_reads import may_read

_SENTENCES = {
    "no_value": "{name} has no value",
    "unknown": "The {field} of {name} is not known",
    "window": "It depends on how long something lasts, or on its past",
    "template": "It depends on a template or condition that could not be translated",
    "too_large": "It is about too many entities to look at all of them at once",
    "empty_set": "Nothing matches its set '{name}'",
    "mistake": "It has a mistake, and is not being watched",
    "switched_off": "It is switched off, and is not being watched",
    "unknown_effect": "What {name} does is not known",
    "no_target": "The target has no entity that {name} acts on",
}
#: Begins the id of the member that an empty set is taken to be missing.
_ABSENT = "?"
#: The causes that refuse an action while devices are connecting.
_WHILE_CONNECTING = {"no_value", "empty_set"}
#: And those that do until policies are watched.
_UNTIL_WATCHED = {*_WHILE_CONNECTING, "window", "template", "too_large"}


class _Cause(NamedTuple):
    """One reason why the guard cannot be sure of its verdict on an action."""

    policy: str | None
    cause: str
    name: str = ""
    field: str = ""

    @property
    def message(self) -> str:
        if (self.cause, self.name) == ("unknown", ""):
            return "A value that it needs cannot be worked out"
        field = self.field.removeprefix(fields.ATTRIBUTE).replace("_", " ")
        return _SENTENCES[self.cause].format(name=self.name, field=field)


class _Blanked(NamedTuple):
    """An entity's record in which some fields read as unknown."""

    record: Record
    unknown: Collection[str]

    def get(self, field: str, /) -> Any:
        return None if field in self.unknown else self.record.get(field)


class GuardVerdicts:
    """The source of the guard's answers: whether the policies allow an action.

    It asks the monitor, or until that has started, goes by the present states.
    """

    def __init__(
        self, hass: HomeAssistant, guard: Guard, loader: PolicyLoader, watcher: Watcher
    ) -> None:
        #: Until this time, devices may still be connecting.
        self.patient_until = -inf
        self._hass, self._guard = hass, guard
        self._loader, self._watcher = loader, watcher

    @callback
    def async_judge(
        self, action: str, data: Mapping[str, Any], ids: Collection[str]
    ) -> dict[str, Any]:
        """Return the guard's response for the policies in `ids`, or else for all."""
        policy_config = self._loader.policy_config
        known = self._watcher.element if self._loader.is_running else lambda _id: None
        reader = DirectReader(self._hass, known)
        policies = {p.id: p for p in policy_config.policies if not ids or p.id in ids}
        proposal = self._proposal(action, data, reader)
        causes = [*self._causes_in_action(action, data)]
        if self._loader.is_running:
            episodes = self._guard.async_objections(action, data, ids)
            is_connecting = time.time() < self.patient_until
            refusing = _WHILE_CONNECTING if is_connecting else set()
        else:
            episodes, refusing = list[Episode](), _UNTIL_WATCHED
        changed = [*filter(None, map(reader.element, proposal.changes))]
        padded = replace(proposal, members=partial(_padded, proposal.members))
        in_force = {policy.id for policy in self._loader.in_force.policies}
        for policy in policies.values():
            if not changed or not _reads(policy, changed, proposal):
                continue
            if policy.id not in in_force:
                causes.append(_Cause(policy.id, "switched_off"))
                continue
            if not self._loader.is_running:
                try:
                    episodes += Forecast(policy, proposal).violations()
                except ForecastTooLarge:
                    causes.append(_Cause(policy.id, "too_large"))
                    continue
            found = Forecast(policy, padded).uncertainties()
            causes += (_worded(policy, each, reader) for each in found)
        stopped = {m.policy for m in policy_config.mistakes if m.policy} - {*policies}
        causes += [] if ids else [_Cause(each, "mistake") for each in sorted(stopped)]

        wording = EpisodeWording(self._hass, reader.element)
        reasons = [_reason(e.policy, e.binding, wording.message(e)) for e in episodes]
        blockers = {c.policy: c for c in reversed(causes) if c.cause in refusing}
        reasons += (
            _reason(policy, {}, f"It cannot be checked yet. {blockers[i].message}")
            for i, policy in policies.items()
            if i in blockers
        )
        return {
            "allowed": not reasons,
            "reasons": reasons,
            "understood": not causes,
            "causes": [
                {"policy": each.policy, "cause": each.cause, "message": each.message}
                for each in causes[:MOST_FACTS]
            ],
        }

    def _proposal(
        self, action: str, data: Mapping[str, Any], reader: DirectReader
    ) -> Proposal:
        hass = self._hass
        meanwhile, states = self._guard.async_states(
            predicted_writes.async_all_writes(hass, action, data)
        )
        before = {e: reader.record_in(e, state) for e, state in meanwhile.items()}
        changes = {
            entity_id: reader.record_in(entity_id, state)
            for entity_id, state in states.items()
            if state is not meanwhile.get(entity_id, hass.states.get(entity_id))
        }

        def record(element_id: str) -> Record:
            return before.get(element_id) or reader.record(element_id)

        for state, field in predicted_writes.async_unpredictable(hass, action, data):
            if field is not None:
                known = changes.get(state.entity_id) or record(state.entity_id)
                changes[state.entity_id] = _Blanked(known, _derived_from(field))
        entities = [*filter(None, map(reader.element, changes))]
        is_running = self._loader.is_running
        return Proposal(
            now=time.time(),
            calendar=calendar_at(self._watcher.site, dt_util.get_default_time_zone()),
            members=self._watcher.members if is_running else reader.members,
            record=record,
            changes=changes,
            affects=cache(partial(may_read, hass, entities)),
        )

    def _causes_in_action(
        self, action: str, data: Mapping[str, Any]
    ) -> Iterator[_Cause]:
        hass = self._hass
        if not predicted_writes.is_understood(action):
            yield _Cause(None, "unknown_effect", action)
            return
        targets = predicted_writes.async_targets(hass, action, data)
        if not any(map(hass.states.get, targets)):
            yield _Cause(None, "no_target", action)
        for state, field in predicted_writes.async_unpredictable(hass, action, data):
            if field is None:
                yield _Cause(None, "unknown_effect", state.name)


@callback
def async_check_action(
    hass: HomeAssistant, action: str, step: Mapping[str, Any]
) -> None:
    """Raise an error if a step's action does not exist, or cannot work as written."""
    said = {"action": action}
    if predicted_writes.lacks_target(action, step):
        key = "no_target"
    elif fault := predicted_writes.async_fault_in_data(hass, action, step):
        key, said = "bad_action_data", said | {"error": fault}
    elif not predicted_writes.async_is_missing(hass, action):
        return
    elif suggestion := predicted_writes.likely_action(action):
        key, said = "misspelt_action", said | {"suggestion": suggestion}
    else:
        key = "no_such_action"
    raise invalid_call(key, **said)


def _derived_from(field: str) -> tuple[str, ...]:
    return (
        (field, fields.STATE, fields.VALUE) if field == fields.RAW_STATE else (field,)
    )


def _reads(policy: Policy, changed: Collection[Element], proposal: Proposal) -> bool:
    """Return whether a policy reads a changed entity, without listing its sets."""
    sets = [over for over in policy.sets if isinstance(over, SetDefinition)]
    return (
        not policy.named_elements.isdisjoint(proposal.changes)
        or any(over.contains(each) for over in sets for each in changed)
        or any(
            isinstance(node, Opaque) and proposal.affects(node)
            for node in walk(policy.when, policy.holds)
        )
    )


def _padded(
    members: Callable[[Hashable], Collection[str]], over: Hashable
) -> Collection[str]:
    """Return a set's members. One that should have some gets a member with no value."""
    is_optional = isinstance(over, SetDefinition) and over.optional
    return members(over) or (() if is_optional else (f"{_ABSENT}{over}",))


def _worded(policy: Policy, uncertainty: Uncertainty, reader: DirectReader) -> _Cause:
    cause, element_id, field = uncertainty
    if element_id.startswith(_ABSENT):
        return _Cause(policy.id, "empty_set", element_id.removeprefix(_ABSENT))
    element = reader.element(element_id) if element_id else None
    return _Cause(policy.id, cause, element.name if element else element_id, field)


def _reason(policy: Policy, binding: Mapping[str, str], message: str) -> dict[str, Any]:
    return {
        "policy": policy.id,
        "name": policy.name,
        "binding": dict(binding),
        "message": message,
    }
