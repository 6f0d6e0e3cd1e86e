"""Judges a case by its expectations and by the home's policies."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from homeassistant.const import EVENT_CALL_SERVICE, EVENT_STATE_CHANGED
from homeassistant.core import Event, callback
from homeassistant.exceptions import ConditionError, HomeAssistantError
from homeassistant.helpers import condition
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers.event import async_track_time_interval
from probatio import Invalid

from ..analysis.report.wording import listed, spelt
from ..compiler.policies.validation import within
from ..loaders.folder.entity_mentions import mentions
from ..model.errors import ConfigError, closest
from ..model.yaml_values import split_ids
from ..monitor.episodes import Episode
from ..sandbox.policy_monitor import SandboxMonitor
from ..sandbox.stand_ins import ALLOWED, disarmed
from ..sandbox.timeline import SandboxGap
from ..sandbox.timeline_recorder import plain
from .case_context import CaseContext
from .scenario import Check, Failure, Fields
from .values import alike, fields

#: How long an expectation may take to come true, in tenths of a second. A time
#: trigger fires up to half a second late, and so may a device report.
_PATIENCE = 10
_TICK = timedelta(seconds=30)


class Assertions:
    """Gathers the failures of one case."""

    def __init__(self, case_context: CaseContext) -> None:
        self.failures: list[Failure] = []
        self.notes: list[str] = []
        self._case_context, self._simulation = case_context, case_context.simulation
        self._conditions: dict[int, condition.ConditionChecker] = {}
        self._calls: list[tuple[str, Fields]] = []
        case = case_context.case
        #: What has held so far, each with whether it is to be true.
        self._standing = [(c, True) for c in case.always]
        self._standing += [(c, False) for c in case.never]
        self._mistake: ConfigError | None = None

    async def watch(self, grace: float) -> None:
        """Begin to check what holds throughout, or raise a `ConfigError`."""
        hass = self._simulation.hass
        for check in self._case_context.case.checks:
            if check.kind == "condition":
                with within(check.location):
                    self._conditions[id(check)] = await self._condition(check.data)
        self._inspector = await SandboxMonitor.watch(
            self._simulation, self._case_context.policies, grace
        )
        hass.bus.async_listen(EVENT_CALL_SERVICE, self._on_call)
        if self._standing:
            hass.bus.async_listen(EVENT_STATE_CHANGED, self._look)
            async_track_time_interval(hass, self._look, _TICK)
            self._look()

    async def _condition(self, config: Fields) -> condition.ConditionChecker:
        def refuse(gap: SandboxGap) -> None:
            cause = f"The sandbox has no '{gap.name}' condition"
            raise ConfigError(cause, suggestion=closest(gap.name, ALLOWED))

        hass = self._simulation.hass
        try:
            valid = cv.CONDITION_SCHEMA(disarmed(config, refuse))
            valid = await condition.async_validate_condition_config(hass, valid)
            return await condition.async_from_config(hass, valid)
        except (Invalid, HomeAssistantError) as error:
            raise ConfigError(
                f"Home Assistant rejects this condition: {error}"
            ) from None

    async def expect(self, check: Check) -> None:
        """Check something now."""
        for tries_left in reversed(range(_PATIENCE + 1)):
            holds, how = self._judge(check)
            if holds or self._simulation.timeline.halted:
                return
            if tries_left:
                await self._simulation.wait(0.1)
        self._fail(check, f"Expected {self._name(check)}{how}.")

    @callback
    def _on_call(self, event: Event) -> None:
        action = "{domain}.{service}".format_map(event.data)
        self._calls.append((action, plain(event.data["service_data"])))
        self._look()

    @callback
    def _look(self, _cause: object = None) -> None:
        for check, wanted in [*self._standing]:
            try:
                holds, how = self._judge(check)
            except ConfigError as mistake:  # The bus would only log it.
                self._mistake = self._mistake or mistake
                continue
            if holds is not wanted:
                self._standing.remove((check, wanted))
                when = "always" if wanted else "never"
                self._fail(check, f"Expected {when} {self._name(check)}{how}.")

    def _fail(self, check: Check, message: str) -> None:
        seconds = {"seconds": round(self._simulation.seconds)}
        story = self._case_context.story()
        self.failures.append(
            Failure("expectation", message, check.location, story, seconds)
        )

    def _name(self, check: Check) -> str:
        if check.kind == "condition":
            return f"`{check.subject}`"
        data = self._case_context.render(check.data)
        if check.kind == "state":
            return f"{check.subject} to be {_told(data)}"
        return f"a call of {check.subject}{f' with {_told(data)}' if data else ''}"

    def _judge(self, check: Check) -> tuple[bool | None, str]:
        """Return whether a check holds, or None if that fails, and how things are."""
        case_context = self._case_context
        if check.kind == "condition":
            try:
                checker = self._conditions[id(check)]
                holds = checker.async_check(variables=case_context.case.variables)
            except ConditionError as error:
                return None, f", but that fails: {' '.join(str(error).split())}"
            read = sorted({*mentions(check.data)})
            facts = listed(f"{e} is {case_context.get(e)['state']}" for e in read)
            return holds is not False, f", but {facts}" if facts else ""
        with within(check.location):
            wanted = case_context.render(check.data)
            if check.kind == "called":
                made = [data for action, data in self._calls if action == check.subject]
                found = [data for data in made if _has(data, wanted)]
                last = next(
                    (_told(d) or "no data" for d in reversed(found or made)), ""
                )
                how = f"it was called with {last}" if made else "there was none"
                return bool(found), f", but {how}"
            wanted = fields(check.subject, wanted, self._simulation.home.inventory)
        now = case_context.get(check.subject)
        return _has(
            now, wanted
        ), f", but it is {_told({k: now.get(k) for k in wanted})}"

    def close(self) -> None:
        """Add the violations, and those that were expected and did not come."""
        if self._mistake:
            raise self._mistake
        case, broken = self._case_context.case, set[str]()
        for episode in self._inspector.episodes:
            if episode.end is None:
                policy_id = episode.policy.id
                if episode.policy.responses.by_priority:
                    self.notes.append(
                        f"“{episode.policy.name}” is not resolved by priority here."
                    )
                if policy_id not in (*case.violations, *case.ignore, *broken):
                    self._violation(episode)
                if not self._is_inherited(episode) or policy_id in case.violations:
                    broken.add(policy_id)
        self.failures += self._missed(broken)

    def _missed(self, broken: set[str]) -> Iterator[Failure]:
        case = self._case_context.case
        for policy_id in case.violations:
            if policy_id not in broken and not self._simulation.timeline.halted:
                message = (
                    f"Expected the policy '{policy_id}' to be broken, but it held."
                )
                story, about = self._case_context.story(), {"policy": policy_id}
                yield Failure("expectation", message, case.location, story, about)

    def _violation(self, episode: Episode) -> None:
        policy, name = episode.policy, self._simulation.home.inventory.name
        if self._is_inherited(episode):
            self.notes.append(
                f"The policy “{policy.name}” is broken from the start, by states that "
                "the scenario does not set."
            )
            return
        seconds, names = self._seconds(episode), map(name, episode.binding.values())
        where = f" for {listed(names)}" if episode.binding else ""
        message = f"The policy “{policy.name}” is broken{where}."
        about: dict[str, Any] = {"policy": policy.id, "binding": {**episode.binding}}
        about["seconds"] = round(seconds)
        story = self._case_context.story(seconds + 0.001)
        place = self._case_context.case.location
        self.failures.append(Failure("violation", message, place, story, about))

    def _seconds(self, episode: Episode) -> float:
        return episode.start - self._simulation.timeline.start.timestamp()

    def _is_inherited(self, episode: Episode) -> bool:
        """Return whether a violation is only of the states that devices rest in."""
        if (seconds := self._seconds(episode)) > episode.policy.delay + 0.1:
            return False
        moments = self._simulation.timeline.moments
        touched = {
            m.subject for m in moments if m.changed and m.seconds <= seconds + 0.1
        }
        touched |= self._case_context.case.start.keys()
        return touched.isdisjoint(fact.element for fact in episode.facts)


def _has(actual: Fields, wanted: Fields) -> bool:
    return all(
        {*split_ids(value)} <= {*split_ids(actual.get(key))}
        if key == "entity_id"
        else alike(actual.get(key), value)
        for key, value in wanted.items()
    )


def _told(data: Fields) -> str:
    def told(key: str, value: Any) -> str:
        text = listed(map(spelt, value)) if isinstance(value, list) else spelt(value)
        return text if key == "state" else f"{key} {text}"

    keys = sorted(data, key=lambda key: key != "state")
    return ", ".join(told(key, data[key]) for key in keys)
