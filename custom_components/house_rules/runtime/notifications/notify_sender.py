"""Delivers messages to notify targets: within a budget, in order, with retries."""

import logging
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from math import inf

import probatio as vol
from homeassistant.config_entries import ConfigEntry
from homeassistant.core import CoreState, HomeAssistant, callback

from ...bridge.timers import LONGEST_SLEEP, MonotonicTimer
from ...bridge.token_bucket import TokenBucket
from ...compiler.policies.notification_settings import QuietHours
from ...const import DOMAIN, STARTUP_PATIENCE
from ...loaders.secrets.known_secrets import known_secrets
from ...model.errors import closest
from .. import markdown
from ..repairs.issue_manager import Issue, IssueManager
from ..storage.schemas import TIME
from ..storage.throttled_store import Data, Stores
from . import notify_calls
from .outbox import Message, Outbox

_LOGGER = logging.getLogger(__name__)

#: Seconds until a failed message is sent again. That doubles, up to the longest.
FIRST_RETRY, LONGEST_RETRY = 10.0, 300.0
#: Seconds for which a message is tried once no policy names its target.
ORPHANS_KEPT = 24 * 3600
#: If more policies than this have news for a target at once, they share a message.
MOST_AT_ONCE = 3

_MESSAGE = vol.Schema(
    {
        **dict.fromkeys(("title", "text", "about"), str),
        **dict.fromkeys(("critical", "late"), bool),
        "time": TIME,
        "omitted": int,
        **{vol.Optional(key): bool for key in ("at_any_hour", "replaces")},
        vol.Optional("token"): str,
    },
    required=True,
)
_ROUTE = {
    "target": str,
    "messages": [_MESSAGE],
    "whole_at": {vol.Optional(str): TIME},
}
_SCHEMA = vol.Schema(
    {"routes": {vol.Optional(str): _ROUTE}}, required=True, extra=vol.ALLOW_EXTRA
)


@dataclass(slots=True)
class _Route:
    """The delivery state of one notify target: its outbox and its next retry."""

    #: The target's name, as the policy of the latest message writes it.
    target: str
    outbox: Outbox = field(default_factory=Outbox)
    is_sending: bool = False
    retry_at: float = -inf
    retry_after: float = FIRST_RETRY


class NotifySender:
    """The sender of messages to notify targets, with a stored outbox for each.

    A misspelt target is reported before the first message, which may be urgent.
    """

    def __init__(
        self,
        hass: HomeAssistant,
        entry: ConfigEntry,
        stores: Stores,
        issues: IssueManager,
    ) -> None:
        self._hass, self._entry, self._issues = hass, entry, issues
        self._targets: Collection[str] = ()
        self._quiet_hours: QuietHours | None = None
        self._is_gathering = False
        self._missing: set[str] = set()
        self._routes: dict[str, _Route] = {}
        #: Whether targets may still be on their way, after a start.
        self._is_patient = hass.state is not CoreState.running
        self._stopped = False
        self._lookup_timer = MonotonicTimer(hass, self._async_look_for_targets)
        self._timer = MonotonicTimer(hass, self._async_send_due)
        self._store = stores.add(f"{DOMAIN}.outbox", _SCHEMA, self._data, self._restore)
        self._writes = {
            True: TokenBucket(burst=10, seconds=60),
            False: TokenBucket(burst=10, seconds=300),
        }

    async def _restore(self, data: Data) -> None:
        for key, kept in data["routes"].items():
            route = self._routes[key] = _Route(kept["target"])
            route.outbox.messages = [Message(**each) for each in kept["messages"]]
            route.outbox.postpone()
            spent = {part: at - time.time() for part, at in kept["whole_at"].items()}
            route.outbox.restore(spent, self._hass.loop.time())

    @callback
    def async_follow(
        self, targets: Collection[str], quiet_hours: QuietHours | None
    ) -> None:
        """Serve these targets, and look for them once they have had time to appear."""
        self._targets, self._quiet_hours = targets, quiet_hours
        self._issues.async_prune("notify_", {*map(self._issue_id, targets)})
        self._lookup_timer.async_cancel()
        now = self._hass.loop.time()
        if targets:
            self._lookup_timer.async_set(now + STARTUP_PATIENCE, now)
        self._async_send_due(now)

    @callback
    def async_send(
        self, target: str, title: str, message: str, critical: bool, about: str
    ) -> None:
        """Send a message that has no buttons."""
        self.async_add(target, Message(title, message, critical, about, time.time()))

    @callback
    def async_add(self, target: str, message: Message) -> None:
        """Send a message in the background, now or as soon as that can be done.

        Messages `about` one policy stay in order, and cannot hold up another's.
        """
        key = notify_calls.destination(self._hass, target)
        route = self._routes.setdefault(key, _Route(target))
        route.target = target
        route.outbox.add(message)
        if message.critical:
            route.retry_at = -inf
        self._store.async_changed(self._writes[message.critical], delay=1)
        if not self._is_gathering:
            self._async_send_due(self._hass.loop.time())

    @contextmanager
    def together(self) -> Iterator[None]:
        """Send the messages that the body adds after it, merged if they are many."""
        self._is_gathering = True
        try:
            yield
        finally:
            self._is_gathering = False
        for messages in (route.outbox.messages for route in self._routes.values()):
            if len({message.about for message in messages}) > MOST_AT_ONCE:
                for message in messages:
                    message.late = True
        self._async_send_due(self._hass.loop.time())

    def has_room(self, target: str, about: str, *, critical: bool) -> bool:
        """Return whether a reminder can go at once, and leave budget for news."""
        route = self._routes.get(notify_calls.destination(self._hass, target))
        now = self._hass.loop.time()
        return route is None or route.outbox.has_room(about, now, critical=critical)

    @callback
    def async_stop(self) -> None:
        """Send nothing more. What is undelivered is stored when the store closes."""
        self._stopped = True
        self._lookup_timer.async_cancel()
        self._timer.async_cancel()

    @callback
    def _async_send_due(self, now: float) -> None:
        for route in [*self._routes.values()]:
            self._async_advance(route, now)

    @callback
    def _async_advance(self, route: _Route, now: float) -> None:
        """Send a route's next message, or set the timer for when it can be sent."""
        outbox = route.outbox
        if self._stopped or route.is_sending or not outbox.messages:
            return
        is_quiet = bool(self._quiet_hours and self._quiet_hours.end_after(time.time()))
        if self._is_orphaned(route):
            _LOGGER.warning(
                "Giving up on %d messages to %s, which no policy names any more",
                len(outbox.messages),
                known_secrets(self._hass).text(route.target),
            )
            outbox.messages = []
            self._store.async_changed(self._writes[False])
        elif now < (due := max(route.retry_at, outbox.due(is_quiet=is_quiet))):
            outbox.postpone()
            self._timer.async_set(min(due, now + LONGEST_SLEEP), now)
        elif cause := notify_calls.obstacle(self._hass, route.target):
            outbox.postpone()
            self._timer.async_set(now + FIRST_RETRY, now)
            if not (self._is_patient or route.target in self._missing):
                self._async_report(route.target, cause)
        else:
            route.is_sending = True
            work = self._async_deliver(route, outbox.take(now, is_quiet=is_quiet))
            self._entry.async_create_background_task(self._hass, work, "notify")

    def _is_orphaned(self, route: _Route) -> bool:
        age = time.time() - route.outbox.messages[-1].time
        return route.target not in self._targets and age > ORPHANS_KEPT

    async def _async_deliver(self, route: _Route, messages: list[Message]) -> None:
        target, cause = route.target, None
        critical = {message for message in route.outbox.messages if message.critical}
        try:
            await notify_calls.async_call(self._hass, target, messages)
        except Exception as error:  # another integration's code can raise anything
            _LOGGER.debug("Sending a message failed", exc_info=True)
            cause = str(error) or type(error).__name__
        now, route.is_sending = self._hass.loop.time(), False
        if cause is None:
            route.outbox.delivered()
            route.retry_after = FIRST_RETRY
        else:
            route.outbox.postpone()
            # A critical message that has come meanwhile is tried at once.
            if all(m in critical for m in route.outbox.messages if m.critical):
                route.retry_at = now + route.retry_after
            route.retry_after = min(route.retry_after * 2, LONGEST_RETRY)
        if not self._stopped:
            self._async_report(target, cause)
            self._store.async_changed(self._writes[bool(critical)], delay=1)
            self._async_advance(route, now)

    @callback
    def _async_report(self, target: str, cause: str | None) -> None:
        issue = None
        if cause and target in self._targets:
            said = {"target": target, "error": markdown.text(cause)}
            issue = Issue("notify_failed", said)
        self._issues.async_set(self._issue_id(target), issue)

    @callback
    def _async_look_for_targets(self, now: float) -> None:
        hass = self._hass
        if hass.state is not CoreState.running:  # The start sets the timer again.
            return
        self._is_patient = False
        actions = hass.services.async_services_for_domain("notify")
        known = {*hass.states.async_entity_ids("notify")}
        known |= {f"notify.{action}" for action in actions}
        before, self._missing = self._missing, {*self._targets} - known
        for target in before - self._missing:
            self._issues.async_set(self._issue_id(target), None)
        for target in self._missing:
            names = (each.removeprefix("notify.") for each in known)
            similar = closest(target.removeprefix("notify."), names)
            is_helpful = similar and not self._is_secret(target)
            hint = f"Did you mean `notify.{similar}`?" if is_helpful else ""
            issue = Issue("notify_missing", {"target": target, "hint": hint})
            self._issues.async_set(self._issue_id(target), issue)
        if self._missing:
            self._lookup_timer.async_set(now + STARTUP_PATIENCE, now)

    def _is_secret(self, target: str) -> bool:
        return known_secrets(self._hass).text(target) != target

    def _issue_id(self, target: str) -> str:
        if self._is_secret(target):
            return f"notify_{sha256(target.encode()).hexdigest()[:12]}"
        return f"notify_{target}"

    def _data(self) -> Data:
        now, routes = self._hass.loop.time(), {}
        for key, route in self._routes.items():
            spent = route.outbox.spent(now)
            if spent or route.outbox.messages:
                routes[key] = {
                    "target": route.target,
                    "messages": [*map(asdict, route.outbox.messages)],
                    "whole_at": {k: round(time.time() + s) for k, s in spent.items()},
                }
        return {"routes": routes}
