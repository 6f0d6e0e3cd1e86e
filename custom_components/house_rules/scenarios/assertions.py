"""Checks a case against its expectations and the home's policies."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from homeassistant.const import EVENT_CALL_SERVICE, EVENT_STATE_CHANGED
from homeassistant.core import Event, HomeAssistant, callback
from homeassistant.exceptions import ConditionError, HomeAssistantError
from homeassistant.helpers import condition
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers.event import async_track_time_interval
from homeassistant.helpers.start import async_at_started
from probatio import Invalid

from ..analysis.report.wording import listed, spelt
from ..compiler.policies.validation import within
from ..loaders.folder.entity_mentions import mentions
from ..model.errors import ConfigError, closest
from ..model.yaml_values import split_ids
from ..monitor.episodes import Episode
from ..sandbox.policy_monitor import SandboxMonitor
from ..sandbox.stand_ins import ALLOWED, with_stand_ins
from ..sandbox.timeline import SandboxGap
from ..sandbox.timeline_recorder import plain
from .case_context import CaseContext
from .scenario import Check, Failure, Fields
from .values import alike, fields

#: How long an expectation may take to come true, in tenths of a second. A time
#: trigger fires up to half a second late, and so may a device report.
_RETRIES = 10
_TICK = timedelta(seconds=30)


class Assertions:
    """The checker of one case's expectations and policies. It collects the failures."""

    def __init__(self, context: CaseContext) -> None:
        self.failures: list[Failure] = []
        self.notes: list[str] = []
        self._context, self._simulation = context, context.simulation
        self._conditions: dict[int, condition.ConditionChecker] = {}
        self._calls: list[tuple[str, Fields]] = []
        case = context.case
        #: The `always` (True) and `never` (False) checks that have not failed yet.
        self._invariants = [(c, True) for c in case.always]
        self._invariants += [(c, False) for c in case.never]
        self._error: ConfigError | None = None

    async def watch(self, grace: float) -> None:
        """Start to check `always`, `never` and policies, or raise a `ConfigError`."""
        await self._prepare_conditions()
        self._monitor = await SandboxMonitor.watch(
            self._simulation, self._context.policies, grace
        )
        self._listen()

    async def resume(self) -> None:
        """Go on after a restart. Checking begins when the new core has started."""
        await self._prepare_conditions()
        await self._monitor.attach()
        self._listen()

    async def _prepare_conditions(self) -> None:
        for check in self._context.case.checks:
            if check.kind == "condition":
                with within(check.location):
                    self._conditions[id(check)] = await self._condition(check.data)

    def _listen(self) -> None:
        self._simulation.hass.bus.async_listen(EVENT_CALL_SERVICE, self._on_call)
        async_at_started(self._simulation.hass, self._watch_invariants)

    @callback
    def _watch_invariants(self, hass: HomeAssistant) -> None:
        if self._invariants:
            hass.bus.async_listen(EVENT_STATE_CHANGED, self._check_invariants)
            async_track_time_interval(hass, self._check_invariants, _TICK)
            self._check_invariants()

    async def _condition(self, config: Fields) -> condition.ConditionChecker:
        def refuse(gap: SandboxGap) -> None:
            cause = f"The sandbox has no '{gap.name}' condition"
            raise ConfigError(cause, suggestion=closest(gap.name, ALLOWED))

        hass = self._simulation.hass
        try:
            valid = cv.CONDITION_SCHEMA(with_stand_ins(config, refuse))
            valid = await condition.async_validate_condition_config(hass, valid)
            return await condition.async_from_config(hass, valid)
        except (Invalid, HomeAssistantError) as error:
            cause = f"Home Assistant rejects this condition: {error}"
            raise ConfigError(cause) from None

    async def expect(self, check: Check) -> None:
        """Check an expectation now, allowing it a second to come true."""
        for tries_left in reversed(range(_RETRIES + 1)):
            holds, how = self._evaluate(check)
            if holds or self._simulation.timeline.halted:
                return
            if tries_left:
                await self._simulation.wait(0.1)
        self._fail(check, f"Expected {self._name(check)}{how}.")

    @callback
    def _on_call(self, event: Event) -> None:
        action = "{domain}.{service}".format_map(event.data)
        self._calls.append((action, plain(event.data["service_data"])))
        self._check_invariants()

    @callback
    def _check_invariants(self, _cause: object = None) -> None:
        for check, wanted in [*self._invariants]:
            try:
                holds, how = self._evaluate(check)
            except ConfigError as error:  # The bus would only log it.
                self._error = self._error or error
                continue
            if holds is not wanted:
                self._invariants.remove((check, wanted))
                when = "always" if wanted else "never"
                self._fail(check, f"Expected {when} {self._name(check)}{how}.")

    def _fail(self, check: Check, message: str) -> None:
        seconds = {"seconds": round(self._simulation.seconds)}
        lines = self._context.recent_lines()
        failure = Failure("expectation", message, check.location, lines, seconds)
        self.failures.append(failure)

    def _name(self, check: Check) -> str:
        if check.kind == "condition":
            return f"`{check.subject}`"
        data = self._context.render(check.data)
        if check.kind == "state":
            return f"{check.subject} to be {_describe(data)}"
        return f"a call of {check.subject}{f' with {_describe(data)}' if data else ''}"

    def _evaluate(self, check: Check) -> tuple[bool | None, str]:
        """Return whether a check holds (None on an error), and a ", but…" clause."""
        context = self._context
        if check.kind == "condition":
            try:
                checker = self._conditions[id(check)]
                holds = checker.async_check(variables=context.case.variables)
            except ConditionError as error:
                return None, f", but that fails: {' '.join(str(error).split())}"
            read = sorted({*mentions(check.data)})
            facts = listed(f"{e} is {context.get(e)['state']}" for e in read)
            return holds is not False, f", but {facts}" if facts else ""
        with within(check.location):
            wanted = context.render(check.data)
            if check.kind == "called":
                made = [data for action, data in self._calls if action == check.subject]
                found = [data for data in made if _has(data, wanted)]
                if not made:
                    return False, ", but there was none"
                last = _describe((found or made)[-1]) or "no data"
                return bool(found), f", but it was called with {last}"
            wanted = fields(check.subject, wanted, self._simulation.home.inventory)
        now = context.get(check.subject)
        actual = _describe({key: now.get(key) for key in wanted})
        return _has(now, wanted), f", but it is {actual}"

    def close(self) -> None:
        """Add a failure for each unexpected violation, and each missing one."""
        if self._error:
            raise self._error
        case, broken = self._context.case, set[str]()
        for episode in self._monitor.episodes:
            if episode.end is None:
                policy_id = episode.policy.id
                if episode.policy.responses.by_priority:
                    self.notes.append(
                        f"“{episode.policy.name}” is not resolved by priority here."
                    )
                if policy_id not in (*case.violations, *case.ignore, *broken):
                    self._violation(episode)
                if not self._is_from_defaults(episode) or policy_id in case.violations:
                    broken.add(policy_id)
        self.failures += self._missed(broken)

    def _missed(self, broken: set[str]) -> Iterator[Failure]:
        case = self._context.case
        for policy_id in case.violations:
            if policy_id not in broken and not self._simulation.timeline.halted:
                text = f"Expected the policy '{policy_id}' to be broken, but it held."
                lines, about = self._context.recent_lines(), {"policy": policy_id}
                yield Failure("expectation", text, case.location, lines, about)

    def _violation(self, episode: Episode) -> None:
        policy, name = episode.policy, self._simulation.home.inventory.name
        if self._is_from_defaults(episode):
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
        lines = self._context.recent_lines(seconds + 0.001)
        place = self._context.case.location
        self.failures.append(Failure("violation", message, place, lines, about))

    def _seconds(self, episode: Episode) -> float:
        return episode.start - self._simulation.timeline.start.timestamp()

    def _is_from_defaults(self, episode: Episode) -> bool:
        """Return whether a violation comes only from default states at the start."""
        if (seconds := self._seconds(episode)) > episode.policy.delay + 0.1:
            return False
        entries = self._simulation.timeline.entries
        touched = {
            e.subject for e in entries if e.changed and e.seconds <= seconds + 0.1
        }
        touched |= self._context.case.start.keys()
        return touched.isdisjoint(fact.element for fact in episode.facts)


def _has(actual: Fields, wanted: Fields) -> bool:
    return all(
        {*split_ids(value)} <= {*split_ids(actual.get(key))}
        if key == "entity_id"
        else alike(actual.get(key), value)
        for key, value in wanted.items()
    )


def _describe(data: Fields) -> str:
    def describe(key: str, value: Any) -> str:
        text = listed(map(spelt, value)) if isinstance(value, list) else spelt(value)
        return text if key == "state" else f"{key} {text}"

    keys = sorted(data, key=lambda key: key != "state")
    return ", ".join(describe(key, data[key]) for key in keys)
