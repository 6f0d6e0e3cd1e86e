"""The commands of the Now tab: what is broken, unchecked, silenced and planned."""

import time

import probatio as vol
from homeassistant.core import HomeAssistant

from ..loaders.secrets.known_secrets import known_secrets
from ..logic.policy import Policy
from ..model.errors import ConfigError
from ..model.formatting import iso
from ..model.pacing import paced
from ..runtime.maintenance.window import MaintenanceWindow
from ..runtime.monitoring.watcher import Watcher
from ..runtime.runtime_data import RuntimeData
from ..runtime.violations.answers import Kind
from ..runtime.violations.open_violations import Violation
from ..runtime.violations.silences import SilenceScope
from .element_names import named, sample
from .violation_list import SELECTION, SEVERITY_RANK, Group, ViolationList
from .ws_command import OFFSET, Json, command, page

GROUPS_A_PAGE = 20
POLICIES_A_PAGE = 50
SILENCES_A_PAGE = 20
#: The groups on a page share this many violations, but each has at least a few.
VIOLATIONS_A_PAGE, FEWEST_IN_A_GROUP = 60, 5
_MOST_ELEMENTS = 8
_MOST_PAST_WINDOWS = 10
#: Where the page of each of these lists begins, and that of each group by its key.
_PAGES: dict[object, object] = {
    **{vol.Optional(key, default=0): OFFSET for key in ("offset", "calm", "silences")},
    vol.Optional("offsets", default=dict): {str: OFFSET},
}
_WITHHELD = "It has a fault that an administrator can see."


@command("now", SELECTION | _PAGES, for_chosen_users=True)
async def now(hass: HomeAssistant, runtime: RuntimeData, message: Json) -> Json:
    """Return a page of each list. Only an admin is given any of the configuration."""
    listing = ViolationList(hass, runtime, message)
    view = _NowView(runtime, listing, message)
    groups = await listing.async_groups()
    mistakes, schedule = runtime.policy_config.mistakes, runtime.maintenance
    return {
        "groups": await view.async_groups(groups),
        "calm": await view.async_calm_policies(),
        "silences": view.silences(),
        "maintenance": [*map(view.window, schedule.pending)],
        "past_maintenance": [
            *map(view.window, schedule.past[::-1][:_MOST_PAST_WINDOWS])
        ],
        "open": sum(runtime.violations.counts.values()),
        "selected": len({v for group in groups for v in group.violations}),
        "policies": len(runtime.policies),
        "unchecked": len(runtime.unchecked()),
        "switched_off": len(runtime.switches.off.keys() & runtime.policies.keys()),
        "mistake_count": len(mistakes),
        "mistakes": [_mistake(hass, m) for m in mistakes if message["user"].is_admin],
        "areas": {p.area: p.name for p in listing.places.values()},
        "floors": {p.floor: p.floor_name for p in listing.places.values() if p.floor},
    }


@command("maintenance_policies", {})
async def maintenance_policies(
    _: HomeAssistant, runtime: RuntimeData, __: Json
) -> Json:
    """Return the name of each policy that a maintenance window can cover."""
    return {"policies": {key: each.name for key, each in runtime.policies.items()}}


class _NowView:
    """The parts of one answer."""

    def __init__(
        self, runtime: RuntimeData, listing: ViolationList, message: Json
    ) -> None:
        self._runtime, self._listing, self._message = runtime, listing, message
        self._silences = runtime.announcer.silences

    async def async_groups(self, groups: list[Group]) -> Json:
        """Return a page of groups, each with a page of its violations."""
        shown = page(groups, self._message["offset"], GROUPS_A_PAGE, lambda each: each)
        size = max(VIOLATIONS_A_PAGE // (len(groups) or 1), FEWEST_IN_A_GROUP)
        shown["items"] = [self._group(g, size) async for g in paced(shown["items"])]
        return shown

    async def async_calm_policies(self) -> Json:
        """Return a page of the policies that are not broken, the unchecked first."""
        wanted = [
            policy
            for policy in self._runtime.policies.values()
            if self._message["severity"] in ("", policy.severity)
            and self._listing.matches(policy.name)
        ]
        ranks = {"unchecked": 0, "off": 1, "holds": 2}
        calm = [
            (ranks[status], status == "unchecked" and SEVERITY_RANK[p.severity], p)
            async for p in paced(wanted)
            if (status := self._status(p)) in ranks
        ]
        policies = [policy for *_, policy in sorted(calm, key=lambda each: each[:2])]
        return page(policies, self._message["calm"], POLICIES_A_PAGE, self._policy)

    def silences(self) -> Json:
        """Return a page of the snoozes and the acknowledgements ahead of time."""
        name = self._runtime.violations.wording.name_with_room
        keys = [
            (kind, scope)
            for kind, scope in self._silences.until
            if not self._message["search"]
            or self._listing.matches(
                self._name(scope.policy), *map(name, scope.elements)
            )
        ]
        offset = self._message["silences"]
        return page(keys, offset, SILENCES_A_PAGE, lambda key: self._silence(*key))

    def window(self, window: MaintenanceWindow) -> Json:
        """Return a maintenance window, with names for what it covers."""
        places = self._listing.places
        floors = {place.floor: place.floor_name for place in places.values()}
        return window.as_dict() | {
            "user_id": None,
            "is_active": window in self._runtime.maintenance.active,
            "is_over": window.is_over(time.time()),
            "policies": [*map(self._name, window.policies)],
            "floors": [floors.get(key, key) for key in window.floors],
            "areas": [places[k].name if k in places else k for k in window.areas],
        }

    def _name(self, policy_id: str) -> str:
        policy = self._runtime.policies.get(policy_id)
        return policy.name if policy else policy_id

    def _status(self, policy: Policy) -> str:
        is_off = policy.id in self._runtime.switches.off
        return "off" if is_off else self._runtime.status(policy.id)

    def _group(self, group: Group, size: int) -> Json:
        violations, message = group.violations, self._message
        offset = message["offsets"].get(group.key, 0)
        policy = violations[0].episode.policy
        return {
            "key": group.key,
            "title": group.title,
            "subtitle": group.subtitle,
            "severity": policy.severity,
            "policy": self._policy(policy) if message["group_by"] == "policy" else None,
            "acknowledged": sum(each.acknowledged for each in violations),
            "violations": page(violations, offset, size, self._violation),
        }

    def _policy(self, policy: Policy) -> Json:
        runtime, status = self._runtime, self._status(policy)
        reasons = runtime.reasons_unchecked(policy.id)
        has_faults = status != "off" and runtime.policy_repairs.faults.get(policy.id)
        is_withheld = has_faults and not self._message["user"].is_admin
        blind_to = () if is_withheld else runtime.watcher.blind_to(policy.id)
        return {
            "id": policy.id,
            "name": policy.name,
            "status": status,
            "unchecked_because": [_WITHHELD] if is_withheld else reasons,
            "blind_to": sample(runtime.watcher, blind_to),
        }

    def _violation(self, violation: Violation) -> Json:
        episode, policy = violation.episode, violation.episode.policy
        windows = self._runtime.maintenance.covering(policy, episode.binding)
        return violation.summary | {
            "policy": {"id": policy.id, "name": policy.name},
            "severity": policy.severity,
            "message": violation.current,
            "elements": _elements(self._runtime.watcher, violation),
            "acknowledgement": _signature(violation, "acknowledge", None),
            "own_snooze": (until := violation.own_snooze)
            and {"until": iso(until), **_signature(violation, "snooze", until)},
            "snoozes": [
                self._silence("snooze", scope)
                for scope in self._silences.covering("snooze", violation)
            ],
            "maintenance": [*map(self.window, windows)],
        }

    def _silence(self, kind: Kind, scope: SilenceScope) -> Json:
        answer = self._silences.answers[kind, scope]
        elements = sorted(scope.elements)
        return {
            "kind": kind,
            "policy": {"id": scope.policy, "name": self._name(scope.policy)},
            "elements": elements,
            "names": [*map(self._runtime.violations.wording.name_with_room, elements)],
            "until": iso(self._silences.until[kind, scope]),
            "by": answer.by,
            "time": answer.time and iso(answer.time),
        }


def _signature(violation: Violation, kind: Kind, until: float | None) -> Json:
    """Return who last gave such an answer and when, if that is known."""
    for answer in reversed(violation.answers):
        if (answer.kind, answer.until) == (kind, until):
            return {"by": answer.by, "time": answer.time and iso(answer.time)}
    return {}


def _elements(watcher: Watcher, violation: Violation) -> list[Json]:
    facts = violation.episode.facts[:_MOST_ELEMENTS]
    elements = dict.fromkeys((*violation.elements, *(fact.element for fact in facts)))
    blame = {
        each["entity_id"]: {key: each[key] for key in ("by", "name", "time")}
        for each in violation.blame
        if each["name"]
    }
    return [
        named(watcher, element) | {"blame": blame.get(element)}
        for element in [*elements][:_MOST_ELEMENTS]
    ]


def _mistake(hass: HomeAssistant, mistake: ConfigError) -> Json:
    place = mistake.location and mistake.location.relative_to(hass.config.config_dir)
    text = known_secrets(hass).error(mistake.explanation)
    return {"where": place and str(place), "text": text}
