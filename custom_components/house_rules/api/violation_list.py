"""Searches, filters and groups the open violations."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from math import inf
from typing import Any, NamedTuple, get_args

import probatio as vol
from homeassistant.core import HomeAssistant
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import floor_registry as fr

from ..logic.policy import Policy, Severity
from ..model.inventory import Area
from ..model.pacing import paced
from ..runtime.runtime_data import RuntimeData
from ..runtime.violations.open_violations import Violation
from .ws_command import Json

SEVERITY_RANK = {"critical": 0, "warning": 1, "info": 2}
#: The fields of a message that choose violations. An empty one leaves none out.
SELECTION: dict[Any, Any] = {
    vol.Optional("search", default=""): vol.All(str, vol.Length(max=200)),
    vol.Optional("severity", default=""): vol.In(["", *get_args(Severity.__value__)]),
    vol.Optional("answer", default=""): vol.In(["", "none", "acknowledged", "snoozed"]),
    vol.Optional("area", default=""): str,
    vol.Optional("floor", default=""): str,
    vol.Optional("group_by", default="policy"): vol.In(["policy", "area", "floor"]),
}


class Place(NamedTuple):
    """An area and its floor. Places sort from the lowest floor up, and then by name."""

    level: float = inf
    floor_name: str = ""
    name: str = ""
    floor: str = ""
    area: str = ""


@dataclass(slots=True)
class Group:
    """The violations of one policy, area or floor. Its key is empty for "none"."""

    key: str
    title: str
    subtitle: str
    order: tuple[Any, ...]
    violations: list[Violation] = field(default_factory=list)


class ViolationList:
    """The open violations that a message selects."""

    def __init__(
        self, hass: HomeAssistant, runtime: RuntimeData, selection: Json
    ) -> None:
        self._runtime, self._selection = runtime, selection
        self._words = selection["search"].casefold().split()
        floors = fr.async_get(hass).floors
        self.places = {
            area.id: _place(area, floors.get(area.floor_id or ""))
            for area in ar.async_get(hass).async_list_areas()
        }

    def matches(self, *texts: str | None) -> bool:
        """Return whether each word that is searched for is in one of some texts."""
        text = " ".join(filter(None, texts)).casefold()
        return all(word in text for word in self._words)

    def _places_of(self, element_ids: Iterable[str]) -> list[Place]:
        """Return the areas that some elements are, or are in."""
        elements = filter(None, map(self._runtime.watcher.element, element_ids))
        ids = {e.id if isinstance(e, Area) else e.area or "" for e in elements}
        return sorted(self.places[key] for key in ids if key in self.places)

    async def async_groups(self) -> list[Group]:
        """Return the groups. A violation that spans two places is in both."""
        violations, groups = self._runtime.violations, dict[str, Group]()
        everything = [v for key in violations.counts for v in violations.of(key)]
        async for violation in paced(everything):
            places = self._places_of(violation.episode.subjects)
            if self._is_selected(violation, places):
                own = {g.key: g for g in self._groups(violation.episode.policy, places)}
                for key, group in own.items():
                    groups.setdefault(key, group).violations.append(violation)
        for group in groups.values():
            group.violations.sort(key=_most_severe_and_oldest)
        return sorted(groups.values(), key=lambda group: group.order)

    def _is_selected(self, violation: Violation, places: Collection[Place]) -> bool:
        wanted, policy = self._selection, violation.episode.policy
        has_answer = {
            "": True,
            "none": not violation.is_silenced,
            "acknowledged": violation.acknowledged,
            "snoozed": violation.snoozed_until is not None,
        }
        if not (
            has_answer[wanted["answer"]]
            and wanted["severity"] in ("", policy.severity)
            and wanted["area"] in ("", *(place.area for place in places))
            and wanted["floor"] in ("", *(place.floor for place in places))
        ):
            return False
        return not self._words or self.matches(
            policy.name,
            violation.current,
            *map(self._runtime.violations.wording.name, violation.elements),
            *(f"{place.name} {place.floor_name}" for place in places),
        )

    def _groups(self, policy: Policy, places: Collection[Place]) -> list[Group]:
        match self._selection["group_by"]:
            case "policy":
                order = SEVERITY_RANK[policy.severity], policy.name
                return [Group(policy.id, policy.name, "", order)]
            case "area":
                groups = [Group(p.area, p.name, p.floor_name, (0, p)) for p in places]
                return groups or [Group("", "No area", "", (1,))]
        groups = [Group(p.floor, p.floor_name, "", (0, p)) for p in places if p.floor]
        return groups or [Group("", "No floor", "", (1,))]


def _place(area: ar.AreaEntry, floor: fr.FloorEntry | None) -> Place:
    if floor is None:
        return Place(name=area.name, area=area.id)
    return Place(floor.level or 0, floor.name, area.name, floor.floor_id, area.id)


def _most_severe_and_oldest(violation: Violation) -> tuple[int, float]:
    return SEVERITY_RANK[violation.episode.policy.severity], violation.episode.start
