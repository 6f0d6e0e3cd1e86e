"""Tells the user of the policies that have gone unchecked for a while.

There is one repair for all of them, and one message for each target, so that a bridge
that stays away is one piece of news. One that only restarts is none.
"""

import time
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from math import inf

import probatio as vol
from homeassistant.core import HomeAssistant, callback
from homeassistant.helpers.issue_registry import IssueSeverity

from ..const import DOMAIN
from ..logic.policy import Policy
from ..monitor.lookups import HOME
from . import markdown
from .alarm import Alarm
from .allowance import Allowance
from .episode_log import TIME
from .issues import Issue, Issues
from .shelf import Data, Shelf
from .wording import listed

STORAGE_VERSION = 1
ISSUE_ID = "unchecked"
TITLE = "House Rules cannot check everything"
#: Seconds for which a policy may go unchecked before the user is told.
PATIENCE = {"warning": 900.0, "critical": 300.0}
#: Seconds for which an entity that comes and goes is not worth another message.
_QUIET = 86_400.0
#: Seconds. What is due within this of something else goes out with it.
_TOGETHER = 120.0
_MOST_LINES = 5
_SCHEMA = vol.Schema(
    {
        "since": [vol.ExactSequence([str, str, TIME])],
        "told": [vol.ExactSequence([str, str, TIME])],
        "ignored": [vol.ExactSequence([str, str])],
    },
    required=True,
    extra=vol.ALLOW_EXTRA,
)

type _Gap = tuple[str, str]
"""A policy's id, and an entity that it cannot read, or `HOME` if it fails."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Outlets:
    """How notices are worded and given."""

    name: Callable[[str], str]
    #: Whether a policy gets repairs.
    has_repairs: Callable[[Policy], bool]
    #: The targets that get a policy's messages.
    targets: Callable[[Policy], Collection[str]]
    #: Given a target, a title, a message and whether it is critical.
    send: Callable[[str, str, str, bool], None]


class BlindNotices:
    """An Ignore covers the entities that were listed, and no others."""

    def __init__(self, hass: HomeAssistant, issues: Issues, outlets: Outlets) -> None:
        self._issues, self._outlets = issues, outlets
        self._policies: dict[str, Policy] = {}
        self._since: dict[_Gap, float] = {}
        #: When each gap that a message has told of was last there.
        self._told: dict[_Gap, float] = {}
        self._ignored: set[_Gap] = set()
        self._shown: set[_Gap] = set()
        self._not_before = -inf
        self._alarm = Alarm(hass, self._async_review)
        self.shelf = Shelf(hass, f"{DOMAIN}.unchecked", STORAGE_VERSION, self._data)
        self._writes = Allowance(burst=5, seconds=300)

    async def async_load(self) -> None:
        """Take up what was stored."""
        if data := await self.shelf.async_load(_SCHEMA):
            self._since = {(p, e): since for p, e, since in data["since"]}
            self._told = {(p, e): last for p, e, last in data["told"]}
            self._ignored = {(p, e) for p, e in data["ignored"]}

    @callback
    def async_wait_until(self, not_before: float) -> None:
        """Say nothing until devices have had time to connect."""
        self._not_before = not_before

    @callback
    def async_update(
        self, policy_id: str, policy: Policy | None, unread: Collection[str]
    ) -> None:
        """Take the entities for want of which a policy cannot be checked now."""
        now, was_blind = time.time(), self._policies.pop(policy_id, None)
        if policy and unread and policy.severity in PATIENCE:
            self._policies[policy_id] = policy
        else:
            unread = ()
        before = {gap for gap in self._since if gap[0] == policy_id}
        gaps = {(policy_id, element) for element in unread}
        if gaps == before and bool(was_blind) == bool(gaps):
            return
        for gap in before - gaps:
            del self._since[gap]
            if gap in self._told:
                self._told[gap] = now
        self._since |= dict.fromkeys(gaps - before, now)
        self._async_review(now)

    @callback
    def async_ignored(self, is_ignored: bool) -> None:
        """Note that the user has ignored the repair, or undone that."""
        self._ignored = self._ignored | self._shown if is_ignored else set()
        self.shelf.async_changed(self._writes)

    @callback
    def async_stop(self) -> None:
        """Say nothing more."""
        self._alarm.async_cancel()

    @callback
    def _async_review(self, now: float) -> None:
        dues = {
            gap: max(since + PATIENCE[policy.severity], self._not_before)
            for gap, since in self._since.items()
            if (policy := self._policies.get(gap[0]))
        }
        self._told = {
            gap: last
            for gap, last in self._told.items()
            if now < last + _QUIET or self._since.get(gap, inf) <= last + _QUIET
        }
        due = {gap for gap, at in dues.items() if at <= now or gap in self._shown}
        if due - self._shown:
            due |= {gap for gap, at in dues.items() if at <= now + _TOGETHER}
        later = (at for gap, at in dues.items() if gap not in due)
        self._alarm.async_set(min(later, default=inf), now)
        if due != self._shown:
            self._shown = due
            self._async_show()
            self._async_tell(due - self._told.keys() - self._ignored, now)
        self.shelf.async_changed(self._writes, delay=60)

    @callback
    def _async_show(self) -> None:
        has_repairs = self._outlets.has_repairs
        gaps = {gap for gap in self._shown if has_repairs(self._policies[gap[0]])}
        lines, issue = self._lines(gaps), None
        if lines:
            listing = markdown.bullets(map(markdown.text, lines), of=lines)
            severity = (
                IssueSeverity.ERROR
                if self._is_critical(gaps)
                else IssueSeverity.WARNING
            )
            issue = Issue("unchecked", {"policies": listing}, severity)
            self._issues.async_ignore(ISSUE_ID, gaps <= self._ignored)
        self._issues.async_set(ISSUE_ID, issue)

    @callback
    def _async_tell(self, gaps: Collection[_Gap], now: float) -> None:
        self._told |= dict.fromkeys(gaps, now)
        by_target: dict[str, list[_Gap]] = {}
        for gap in gaps:
            for target in self._outlets.targets(self._policies[gap[0]]):
                by_target.setdefault(target, []).append(gap)
        for target, own in by_target.items():
            lines = self._lines(own)
            if (more := len(lines) - _MOST_LINES) > 0:
                lines[_MOST_LINES:] = [f"and {more} more"]
            self._outlets.send(target, TITLE, "\n".join(lines), self._is_critical(own))

    def _is_critical(self, gaps: Iterable[_Gap]) -> bool:
        return any(self._policies[key].severity == "critical" for key, _ in gaps)

    def _lines(self, gaps: Iterable[_Gap]) -> list[str]:
        """Return a line for each policy, the critical ones first."""
        unread: dict[str, list[str]] = {}
        for policy_id, element in sorted(gaps):
            unread.setdefault(policy_id, []).append(element)
        policies = [self._policies[policy_id] for policy_id in unread]
        policies.sort(key=lambda policy: policy.severity != "critical")
        return [f"{p.name}: {self._cause(unread[p.id])}" for p in policies]

    def _cause(self, elements: Collection[str]) -> str:
        if names := [self._outlets.name(e) for e in elements if e != HOME]:
            return f"no reading from {listed(names)}"
        return "one of its templates or calculations fails"

    def _data(self) -> Data:
        def rows(times: Mapping[_Gap, float]) -> list[list[object]]:
            return [[*gap, at] for gap, at in sorted(times.items())]

        return {
            "since": rows(self._since),
            "told": rows(self._told),
            "ignored": [*map(list, sorted(self._ignored))],
        }
