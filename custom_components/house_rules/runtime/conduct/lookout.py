"""Has a monitor watch recent commands and runs for the patterns of conflict."""

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Sequence
from itertools import count

from homeassistant.core import HomeAssistant, callback

from ...home.policies.thresholds import MOST_TIMES, Thresholds
from ...monitor.checkers import Choice
from ...monitor.codegen import compiled
from ...monitor.engine import Monitor
from ...monitor.moments import Past
from ...monitor.reconfiguration import reconfigure
from ..alarm import SteadyAlarm
from .actors import Actor
from .commands import Command
from .patterns import DEED, SUBJECTS, Fields, Pattern, of_command, of_run, patterns

#: The most deeds in one pattern's window.
MOST_DEEDS = 2 * MOST_TIMES

type Deed = Command | Actor


class Lookout:
    """Each pattern has a set that deeds join, and leave once old or told of."""

    def __init__(
        self, hass: HomeAssistant, sighted: Callable[[str, Sequence[Deed]], None]
    ) -> None:
        """`sighted` is given a pattern's name, and the deeds that make it up."""
        self._hass = hass
        self._sighted = sighted
        self._monitor = Monitor(hass.loop.time(), backend=Choice())
        self._patterns: dict[str, Pattern] = {}
        #: For each pattern, by element: when the deed was done, and what it was.
        self._windows = defaultdict[str, OrderedDict[str, tuple[float, Deed]]](
            OrderedDict
        )
        self._awaited: dict[Command, str] = {}
        self._serial = count()
        self._alarm = SteadyAlarm(hass, self._async_settle)

    @callback
    def async_follow(self, thresholds: Thresholds) -> None:
        """Look out for the patterns with these thresholds. Recent deeds still count."""
        self._patterns = {pattern.name: pattern for pattern in patterns(thresholds)}
        policies = [pattern.policy for pattern in self._patterns.values()]
        for _ in reconfigure(self._monitor, policies, self._monitor.settings):
            pass
        self._async_settle(self._hass.loop.time())

    @callback
    def async_run(self, actor: Actor) -> None:
        """Take an automation's run."""
        self._async_count(actor, of_run(actor), "runaway", "cycle")

    @callback
    def async_undoing(self, command: Command) -> None:
        """Take a command that undoes another."""
        fields = of_command(self._hass, command)
        self._async_count(command, fields, "reversal", "fight", "manual_override")

    @callback
    def async_awaited(self, command: Command) -> None:
        """Take a command that its device has yet to follow."""
        fields, now = of_command(self._hass, command), self._hass.loop.time()
        self._awaited[command] = self._add("no_effect", command, fields, now)
        self._async_settle(now)

    @callback
    def async_answered(self, command: Command) -> None:
        """Stop waiting for a device."""
        self._async_settle(now := self._hass.loop.time())
        if (element := self._awaited.pop(command, None)) in self._windows["no_effect"]:
            self._remove("no_effect", [str(element)], now)

    @callback
    def async_stop(self) -> None:
        """Look out no more."""
        self._alarm.async_cancel()

    @callback
    def _async_count(self, deed: Deed, fields: Fields, *names: str) -> None:
        now, subject = self._hass.loop.time(), f"subject {fields['subject']}"
        if subject not in self._monitor.store.records:
            record = {"subject": fields["subject"]}
            self._monitor.change(now, {subject: record}, [(SUBJECTS, subject)])
        self._async_settle(now)
        for name in names:
            window, oldest = (
                self._windows[name],
                now - self._patterns[name].threshold.period,
            )
            while window and (
                len(window) >= MOST_DEEDS or next(iter(window.values()))[0] < oldest
            ):
                self._remove(name, [next(iter(window))], now)
            self._add(name, deed, fields, now)
        self._async_settle(now)

    def _add(self, name: str, deed: Deed, fields: Fields, now: float) -> str:
        element = str(next(self._serial))
        self._windows[name][element] = now, deed
        self._monitor.change(now, {element: fields}, [(name, element)])
        return element

    def _remove(self, name: str, elements: Sequence[str], now: float) -> list[Deed]:
        leaves = [(name, element) for element in elements]
        self._monitor.change(now, dict.fromkeys(elements), leaves=leaves)
        return [self._windows[name].pop(element)[1] for element in elements]

    @callback
    def _async_settle(self, now: float) -> None:
        monitor = self._monitor
        monitor.advance(now)
        while monitor.news:
            if (episode := monitor.news.popleft()).end is None:
                name, (bound,) = episode.policy.id, episode.binding.values()
                if deeds := self._remove(name, self._witnesses(name, bound), now):
                    self._sighted(name, deeds)
        self._alarm.async_set(monitor.deadline, now)

    def _witnesses(self, name: str, bound: str) -> list[str]:
        """Return the deeds that a violation is made of: all, not just enough."""
        store, window = self._monitor.store, self._windows[name]
        if not self._patterns[name].threshold.times:
            return [bound] if bound in window else []
        moment = Past(store, {}, store.version, self._monitor.now)
        subject, passes = (
            moment.field(bound, "subject"),
            compiled(self._patterns[name].test),
        )
        return [
            element
            for element in window
            if moment.field(element, "subject") == subject
            and passes(moment, {DEED.name: element})
        ]
