"""Lets automations keep firing until the home has come to rest, if it ever does."""

from collections import Counter
from collections.abc import Iterator

from ..analysis.report.wording import duration, listed
from ..loaders.folder.entity_mentions import mentions
from ..logic.functions import number
from ..model.errors import ConfigError
from ..model.yaml_values import as_list, parse_duration
from ..sandbox.timeline import TimelineEntry
from .case_context import CaseContext
from .scenario import Failure
from .trigger_dependencies import ALWAYS, ROUTINES, triggers_of, waits_for

#: The least time without a change that counts as rest. It spans a whole minute.
QUIET = 61
#: A home that has made so many changes of its own is not given the rest of its time.
MOST_CHANGES = 2000
_LOOK_EVERY = 60


async def settle(case_context: CaseContext, within: float) -> Failure | None:
    """Wait for rest, and return why there is none.

    A run that is still waiting in the end, as for a door to close, is at rest.
    """
    simulation, began = case_context.simulation, case_context.simulation.seconds
    deadline, seen, unrest = began + within, 0, []
    quiet = max([QUIET, *(span for span in _periods(case_context) if span < within)])
    holds, due = [*_holds(case_context, within)], began + quiet
    while not simulation.timeline.halted:
        for moment in case_context.moments[seen:]:
            is_automatic = simulation.timeline.author(moment) is not None
            if moment.changed or (is_automatic and moment.kind == "run"):
                ends = (
                    moment.seconds + s for hold, s in holds if _starts(moment, *hold)
                )
                waits = [
                    moment.seconds + quiet,
                    *(e + 1 for e in ends if e <= deadline),
                ]
                due = max(due, *waits)
                if is_automatic and moment.seconds >= began:
                    unrest.append(moment)
        seen, now = len(case_context.moments), simulation.seconds
        if now >= due and not _is_busy(case_context):
            return None
        if now >= deadline + 1 or len(unrest) > MOST_CHANGES:
            lately = [m for m in unrest if m.seconds >= (began + now) / 2]
            return _never_settles(case_context, lately, now - began)
        until = min(due if now < due else deadline + 1, deadline + 1)
        await simulation.wait(min(until - now + 0.001, _LOOK_EVERY))
    return None


def _is_busy(case_context: CaseContext) -> bool:
    """Return whether anything that concerns the case is still under way."""
    simulation = case_context.simulation
    entity_ids = {each.key: each.entity_id for each in simulation.home.automations}
    subjects = {entity_ids.get(m.subject, m.subject) for m in case_context.moments}
    states = (
        simulation.get(s) for s in subjects if s.startswith((*ROUTINES, "timer."))
    )
    running = (state.get("current") or state["state"] == "active" for state in states)
    return simulation.devices_are_busy or any(running)


def ran_away(case_context: CaseContext) -> Failure:
    """Return the failure of a home that the stage has halted."""
    if not (cycle := case_context.simulation.timeline.cycle):
        cause = "More happens than the sandbox can record. Make the scenario shorter"
        return Failure("error", f"{cause}.", case_context.case.location)
    return _failure(case_context, cycle, (), "")


def _never_settles(
    case_context: CaseContext, lately: list[TimelineEntry], seconds: float
) -> Failure | None:
    timeline = case_context.simulation.timeline
    counts = Counter(moment.subject for moment in lately)
    if not (again := [moment for moment in lately if counts[moment.subject] > 2]):
        return None
    cycle = dict.fromkeys(filter(None, map(timeline.author, again)))
    changed = (m.subject for m in again if m.kind == "state")
    entities = dict.fromkeys(e for e in changed if not e.startswith(ROUTINES))
    after = f" after {duration(round(seconds / 60) * 60 or round(seconds))}"
    return _failure(case_context, tuple(cycle), tuple(entities), after)


def _failure(
    case_context: CaseContext,
    cycle: tuple[str, ...],
    entities: tuple[str, ...],
    after: str,
) -> Failure:
    names = " → ".join(map(case_context.narrator.name, (*cycle, cycle[0])))
    still = f" Still changing{after}: {listed(entities)}." if entities else ""
    message = f"The home never settles: {names}.{still}"
    details = {"cycle": [*cycle], "entities": [*entities]}
    return Failure(
        "unsettled", message, case_context.case.location, case_context.story(), details
    )


def _periods(case_context: CaseContext) -> Iterator[float]:
    """Yield the times for which something may seem at rest and not be."""
    yield from (2 * model.every + 1 for model in case_context.case.models)
    for policy in case_context.policies:
        read = policy.elements(case_context.simulation.home.inventory.members)
        if not read.isdisjoint(case_context.case.start):
            yield policy.delay + 1
    for automation in case_context.simulation.home.automations:
        for kind, trigger in triggers_of(automation.config):
            every = str(trigger.get("minutes")) if kind == "time_pattern" else ""
            if every.startswith("/") and case_context.named & {
                *mentions(automation.config)
            }:
                yield (number(every[1:]) or 0) * 60 + 1


type _Hold = tuple[set[str], list[str]]
"""The news that starts a `for`, and the states that do, if only some do."""


def _holds(case_context: CaseContext, within: float) -> Iterator[tuple[_Hold, float]]:
    home = case_context.simulation.home
    for policy in case_context.policies:
        yield (policy.elements(home.inventory.members), []), policy.delay
    for automation in home.automations:
        for kind, trigger in triggers_of(automation.config):
            options = trigger.get("options")
            written = (options if isinstance(options, dict) else trigger).get("for")
            if written is None:
                continue
            try:
                seconds = parse_duration(written)
            except ConfigError:  # It is a template.
                seconds = within - 1
            states = [] if "attribute" in trigger else as_list(trigger.get("to"))
            news = waits_for(kind, trigger, home)
            if ALWAYS in news:
                news = {*mentions(automation.config)}
            yield (news, [*map(str, states)]), seconds


def _starts(moment: TimelineEntry, news: set[str], states: list[str]) -> bool:
    return moment.subject in news and (not states or moment.data.get("state") in states)
