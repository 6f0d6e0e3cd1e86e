"""Tells the user of the policies that have gone unchecked for a while.

There is one repair for all of them, and one message for each target, so that a bridge
that stays offline is reported once. One that only restarts is not reported.
"""

import time
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import asdict, dataclass, fields
from math import inf

import probatio as vol
from homeassistant.core import HomeAssistant, callback
from homeassistant.helpers.issue_registry import IssueSeverity

from ...analysis.report.wording import listed
from ...bridge.timers import Timer
from ...bridge.token_bucket import TokenBucket
from ...const import DOMAIN
from ...logic.policy import Policy
from ...monitor.lookups import HOME
from .. import markdown
from ..repairs.issue_manager import Issue, IssueManager
from ..storage.schemas import TIME, TIME_OR_NONE
from ..storage.throttled_store import Data, Stores

ISSUE_ID = "unchecked"
TITLE = "House Rules cannot check everything"
#: Seconds for which a policy may go unchecked before the user is told.
PATIENCE = {"warning": 900.0, "critical": 300.0}
#: The least seconds between two messages about one entity and policy.
_QUIET = 86_400.0
#: An Ignore ends once the reading has been back for this many seconds.
_IGNORED_FOR = 7 * 86_400.0
#: Notices that are due within this many seconds of each other are sent together.
_TOGETHER = 120.0
_MOST_LINES = 5
_OUTAGE = {
    "policy": str,
    "entity": str,
    "since": TIME,
    "ignored": bool,
    "until": TIME_OR_NONE,
    "told": TIME_OR_NONE,
}
_SCHEMA = vol.Schema({"outages": [_OUTAGE]}, required=True, extra=vol.ALLOW_EXTRA)

type _Gap = tuple[str, str]
"""A policy's id, and an entity that it cannot read, or `HOME` if it fails."""


@dataclass(slots=True)
class _Outage:
    """The latest period in which a policy could not read one entity."""

    since: float
    until: float | None = None
    #: When a message last told of this entity, in this outage or an earlier one.
    told: float | None = None
    ignored: bool = False

    def resume(self, now: float, patience: float) -> None:
        """Start again. A short return only delays the notice, by twice its length."""
        if self.until is not None:
            back = now - self.until
            if back > min(self.until - self.since, patience):
                self.since = now
            elif not self.is_told:
                self.since = min(self.since + 2 * back, now)
            self.ignored &= back < _IGNORED_FOR
            self.until = None

    @property
    def is_told(self) -> bool:
        """Whether this outage needs no message."""
        return self.ignored or (self.told is not None and self.told >= self.since)


@dataclass(frozen=True, kw_only=True, slots=True)
class NoticeChannels:
    """The callbacks with which notices of unchecked policies are worded and sent."""

    name: Callable[[str], str]
    #: Whether a policy gets repairs.
    has_repairs: Callable[[Policy], bool]
    #: The targets that get a policy's messages about some entities.
    targets: Callable[[Policy, Iterable[str]], Collection[str]]
    #: Given a policy and a time, the end of any quiet hours that hold its messages.
    held_until: Callable[[Policy, float], float | None]
    #: Given a target, a title, a message and whether it is critical.
    send: Callable[[str, str, str, bool], None]


class BlindNotices:
    """The repair and the messages about policies that stay unchecked for a while.

    An Ignore covers the entities that were listed, and no others.
    """

    def __init__(
        self,
        hass: HomeAssistant,
        stores: Stores,
        issues: IssueManager,
        channels: NoticeChannels,
    ) -> None:
        #: Nothing is said before this time, while devices are still connecting.
        self.not_before = -inf
        self._issues, self._channels = issues, channels
        self._policies: dict[str, Policy] = {}
        self._outages: dict[str, dict[str, _Outage]] = {}
        self._shown: set[_Gap] = set()
        self._timer = Timer(hass, self._async_review)
        self._store = stores.add(
            f"{DOMAIN}.unchecked", _SCHEMA, self._data, self._restore
        )
        self._writes = TokenBucket(burst=5, seconds=300)

    async def _restore(self, data: Data) -> None:
        for each in data["outages"]:
            outage = _Outage(*(each[field.name] for field in fields(_Outage)))
            self._outages.setdefault(each["policy"], {})[each["entity"]] = outage

    @callback
    def async_update(
        self, policy_id: str, policy: Policy | None, unread: Collection[str]
    ) -> None:
        """Set the entities whose missing readings keep a policy from being checked."""
        now, was_blind = time.time(), self._policies.pop(policy_id, None)
        outages = self._outages.setdefault(policy_id, {})
        before = {entity for entity, each in outages.items() if each.until is None}
        if policy and unread and policy.severity in PATIENCE:
            self._policies[policy_id] = policy
            for entity in unread:
                outage = outages.setdefault(entity, _Outage(now))
                outage.resume(now, PATIENCE[policy.severity])
        else:
            unread = ()
        for entity in before.difference(unread):
            outages[entity].until = now
        if before != {*unread} or bool(was_blind) != bool(unread):
            self._async_review(now)

    @callback
    def async_ignored(self, is_ignored: bool) -> None:
        """Note that the user has ignored the repair, or undone that."""
        for gap, outage in self._all():
            outage.ignored = is_ignored and (outage.ignored or gap in self._shown)
        self._store.async_changed(self._writes)

    @callback
    def async_stop(self) -> None:
        """Say nothing more."""
        self._timer.async_cancel()

    @callback
    def _async_review(self, now: float) -> None:
        for (policy_id, entity), outage in list(self._all()):
            if outage.until is not None and outage.until + _IGNORED_FOR < now:
                del self._outages[policy_id][entity]
        current = {gap: each for gap, each in self._all() if each.until is None}
        to_show = {
            gap: max(outage.since + PATIENCE[policy.severity], self.not_before)
            for gap, outage in current.items()
            if (policy := self._policies.get(gap[0]))
        }
        to_tell = {
            gap: self._unheld(gap, max(at, (current[gap].told or -inf) + _QUIET, now))
            for gap, at in to_show.items()
            if not current[gap].is_told
        }
        due = {gap for gap, at in to_show.items() if at <= now or gap in self._shown}
        news = {gap for gap, at in to_tell.items() if at <= now}
        if news:
            news = {gap for gap, at in to_tell.items() if at <= now + _TOGETHER}
        if due | news != self._shown:
            self._shown = due | news
            self._async_show()
        for gap in news:
            current[gap].told = now
        self._async_tell(news)
        later = (at for at in (*to_show.values(), *to_tell.values()) if at > now)
        self._timer.async_set(min(later, default=inf), now)
        self._store.async_changed(self._writes, delay=60)

    def _unheld(self, gap: _Gap, due: float) -> float:
        return self._channels.held_until(self._policies[gap[0]], due) or due

    def _all(self) -> Iterator[tuple[_Gap, _Outage]]:
        for policy_id, outages in self._outages.items():
            yield from (((policy_id, e), outage) for e, outage in outages.items())

    @callback
    def _async_show(self) -> None:
        has_repairs = self._channels.has_repairs
        gaps = {gap for gap in self._shown if has_repairs(self._policies[gap[0]])}
        lines, issue = self._lines(gaps), None
        if lines:
            listing = markdown.bullets(map(markdown.text, lines), of=lines)
            is_critical = self._is_critical(gaps)
            severity = IssueSeverity.ERROR if is_critical else IssueSeverity.WARNING
            issue = Issue("unchecked", {"policies": listing}, severity)
            self._issues.async_ignore(
                ISSUE_ID, all(self._outages[p][e].ignored for p, e in gaps)
            )
        self._issues.async_set(ISSUE_ID, issue)

    @callback
    def _async_tell(self, gaps: Collection[_Gap]) -> None:
        by_target: dict[str, list[_Gap]] = {}
        for gap in gaps:
            for target in self._channels.targets(self._policies[gap[0]], [gap[1]]):
                by_target.setdefault(target, []).append(gap)
        for target, own in by_target.items():
            lines = self._lines(own)
            if (more := len(lines) - _MOST_LINES) > 0:
                lines[_MOST_LINES:] = [f"and {more} more"]
            self._channels.send(target, TITLE, "\n".join(lines), self._is_critical(own))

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
        if names := [self._channels.name(e) for e in elements if e != HOME]:
            return f"no reading from {listed(names, keep_repeats=True)}"
        return "one of its templates or calculations fails"

    def _data(self) -> Data:
        rows = (
            {"policy": p, "entity": e} | asdict(each) for (p, e), each in self._all()
        )
        return {"outages": list(rows)}
