"""Detects the patterns of conflict in recent commands and runs, with a monitor."""

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Sequence
from itertools import count
from typing import NamedTuple

from homeassistant.core import HomeAssistant, callback

from ...compiler.policies.live_thresholds import MOST_TIMES, Thresholds
from ...monitor.backends import BackendChoice
from ...monitor.engine import Monitor
from ...monitor.reconfiguration import reconfigure
from ..timers import MonotonicTimer
from .actors import Actor
from .commands import EntityCommand
from .patterns import SUBJECTS, Fields, Pattern, of_command, of_run, patterns

#: The most activities in one pattern's window.
MOST_ACTIVITIES = 2 * MOST_TIMES
#: The most entities counted for one call, which may undo hundreds of lights.
MOST_ENTITIES = 10
_MOST_CALLS = 100

type Activity = EntityCommand | Actor


class _Entry(NamedTuple):
    """A command or run in a pattern's window, with its time and what it counts for."""

    time: float
    subject: str
    activity: Activity


class PatternDetector:
    """A detector of live conflicts in activities, which are commands and runs.

    Each pattern is a policy over a set. An activity joins the set, and leaves it once
    it is too old or has been reported.
    """

    def __init__(
        self, hass: HomeAssistant, on_match: Callable[[str, Sequence[Activity]], None]
    ) -> None:
        """`on_match` is given a pattern's name, and the activities that matched it."""
        self._hass = hass
        self._on_match = on_match
        self._monitor = Monitor(hass.loop.time(), backend=BackendChoice())
        self._patterns: dict[str, Pattern] = {}
        #: For each pattern, its activities by element, the oldest first.
        self._windows = defaultdict[str, OrderedDict[str, _Entry]](OrderedDict)
        #: For each subject that has any, its elements with their patterns.
        self._subjects: dict[str, dict[str, str]] = {}
        self._awaited: dict[EntityCommand, str] = {}
        #: How many undoings of each recent call have been counted.
        self._counted = Counter[tuple[str, float]]()
        self._serial = count()
        self._timer = MonotonicTimer(hass, self._async_report)

    @callback
    def async_follow(self, thresholds: Thresholds) -> None:
        """Detect with these thresholds from now on. Recent activities still count."""
        self._patterns = {pattern.name: pattern for pattern in patterns(thresholds)}
        policies = [pattern.policy for pattern in self._patterns.values()]
        for _ in reconfigure(self._monitor, policies, self._monitor.settings):
            pass
        self._async_report(self._hass.loop.time())

    @callback
    def async_run(self, actor: Actor) -> None:
        """Count an automation's run."""
        self._async_count(actor, of_run(actor), "runaway", "cycle")

    @callback
    def async_undoing(self, command: EntityCommand) -> None:
        """Count a command that undoes another."""
        fields, call = of_command(self._hass, command), (command.context, command.time)
        if len(self._counted) > _MOST_CALLS:
            self._counted.clear()
        if self._counted[call] < MOST_ENTITIES or fields["subject"] in self._subjects:
            names = "reversal", "fight", "manual_override"
            self._counted[call] += self._async_count(command, fields, *names)

    @callback
    def async_awaited(self, command: EntityCommand) -> None:
        """Start waiting for a device to obey a command."""
        fields, now = of_command(self._hass, command), self._hass.loop.time()
        if self._patterns["no_effect"].admits(fields):
            self._awaited[command] = self._add("no_effect", command, fields, now)
            self._async_report(now)

    @callback
    def async_answered(self, command: EntityCommand) -> None:
        """Stop waiting for a device."""
        if element := self._awaited.pop(command, None):
            self._async_report(now := self._hass.loop.time())
            self._remove("no_effect", self._witnesses("no_effect", element), now)

    @callback
    def async_stop(self) -> None:
        """Stop detecting."""
        self._timer.async_cancel()

    @callback
    def _async_count(self, activity: Activity, fields: Fields, *names: str) -> bool:
        """Add an activity to the named patterns, and return whether any admits it."""
        if not (admitting := [n for n in names if self._patterns[n].admits(fields)]):
            return False
        self._async_report(now := self._hass.loop.time())
        for name in admitting:
            window = self._windows[name]
            oldest = now - self._patterns[name].threshold.period
            while window and (
                len(window) >= MOST_ACTIVITIES
                or next(iter(window.values())).time < oldest
            ):
                self._remove(name, [next(iter(window))], now)
            self._add(name, activity, fields, now)
        self._async_report(now)
        return True

    def _add(self, name: str, activity: Activity, fields: Fields, now: float) -> str:
        element, subject = str(next(self._serial)), str(fields["subject"])
        records, joins = {element: fields}, [(name, element)]
        if self._patterns[name].threshold.times:
            if subject not in self._subjects:
                records[subject] = {"subject": subject}
                joins.append((SUBJECTS, subject))
            self._subjects.setdefault(subject, {})[element] = name
        self._windows[name][element] = _Entry(now, subject, activity)
        self._monitor.change(now, records, joins)
        return element

    def _remove(self, name: str, elements: Sequence[str], now: float) -> list[Activity]:
        entries = {element: self._windows[name].pop(element) for element in elements}
        leaves = [(name, element) for element in elements]
        for element, (_, subject, _) in entries.items():
            others = self._subjects.get(subject, {})
            if others.pop(element, None) and not others:
                del self._subjects[subject]
                leaves.append((SUBJECTS, subject))
        gone = dict.fromkeys(element for _, element in leaves)
        self._monitor.change(now, gone, leaves=leaves)
        return [entry.activity for entry in entries.values()]

    @callback
    def _async_report(self, now: float) -> None:
        monitor = self._monitor
        monitor.advance(now)
        while monitor.reports:
            if (episode := monitor.reports.popleft()).end is None:
                name, (bound,) = episode.policy.id, episode.binding.values()
                if activities := self._remove(name, self._witnesses(name, bound), now):
                    self._on_match(name, activities)
        self._timer.async_set(monitor.deadline, now)

    def _witnesses(self, name: str, bound: str) -> list[str]:
        """Return all the activities behind a violation, not just enough for it."""
        if not self._patterns[name].threshold.times:
            return [bound] if bound in self._windows[name] else []
        return [e for e, of in self._subjects.get(bound, {}).items() if of == name]
