"""Waits for a home to settle after a case's steps, and explains it if it never does."""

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

#: The fewest seconds without a change that count as settled: over a whole minute.
QUIET = 61
#: After so many changes by automations, the wait ends early.
MAX_CHANGES = 2000
_POLL_SECONDS = 60


async def settle(context: CaseContext, within: float) -> Failure | None:
    """Wait for the home to settle, and return a failure if it does not.

    A run that is still waiting at the end, as for a door to close, counts as settled.
    """
    simulation, began = context.simulation, context.simulation.seconds
    deadline, seen, activity = began + within, 0, []
    quiet = max([QUIET, *(span for span in _periods(context) if span < within)])
    holds, due = [*_holds(context, within)], began + quiet
    while not simulation.timeline.halted:
        for entry in context.entries[seen:]:
            is_automatic = simulation.timeline.author(entry) is not None
            if entry.changed or (is_automatic and entry.kind == "run"):
                ends = (entry.seconds + s for hold, s in holds if _starts(entry, *hold))
                waits = (end + 1 for end in ends if end <= deadline)
                due = max(due, entry.seconds + quiet, *waits)
                if is_automatic and entry.seconds >= began:
                    activity.append(entry)
        seen, now = len(context.entries), simulation.seconds
        if now >= due and not _is_busy(context):
            return None
        if now >= deadline + 1 or len(activity) > MAX_CHANGES:
            lately = [e for e in activity if e.seconds >= (began + now) / 2]
            return _never_settles(context, lately, now - began)
        until = min(due if now < due else deadline + 1, deadline + 1)
        await simulation.wait(min(until - now + 0.001, _POLL_SECONDS))
    return None


def _is_busy(context: CaseContext) -> bool:
    """Return whether anything that concerns the case is still under way."""
    simulation = context.simulation
    entity_ids = {each.key: each.entity_id for each in simulation.home.automations}
    subjects = {entity_ids.get(e.subject, e.subject) for e in context.entries}
    states = (
        simulation.get(s) for s in subjects if s.startswith((*ROUTINES, "timer."))
    )
    running = (state.get("current") or state["state"] == "active" for state in states)
    return simulation.devices_are_busy or any(running)


def halt_failure(context: CaseContext) -> Failure:
    """Return the failure for a simulation that was halted at one of its limits."""
    if not (cycle := context.simulation.timeline.cycle):
        cause = "More happens than the sandbox can record. Make the scenario shorter"
        return Failure("error", f"{cause}.", context.case.location)
    return _failure(context, cycle, (), "")


def _never_settles(
    context: CaseContext, lately: list[TimelineEntry], seconds: float
) -> Failure | None:
    timeline = context.simulation.timeline
    counts = Counter(entry.subject for entry in lately)
    if not (again := [entry for entry in lately if counts[entry.subject] > 2]):
        return None
    cycle = dict.fromkeys(filter(None, map(timeline.author, again)))
    changed = (e.subject for e in again if e.kind == "state")
    entities = dict.fromkeys(e for e in changed if not e.startswith(ROUTINES))
    after = f" after {duration(round(seconds / 60) * 60 or round(seconds))}"
    return _failure(context, tuple(cycle), tuple(entities), after)


def _failure(
    context: CaseContext, cycle: tuple[str, ...], entities: tuple[str, ...], after: str
) -> Failure:
    names = " → ".join(map(context.narrator.name, (*cycle, cycle[0])))
    still = f" Still changing{after}: {listed(entities)}." if entities else ""
    message = f"The home never settles: {names}.{still}"
    details = {"cycle": [*cycle], "entities": [*entities]}
    lines = context.recent_lines()
    return Failure("unsettled", message, context.case.location, lines, details)


def _periods(context: CaseContext) -> Iterator[float]:
    """Yield the lengths of time for which the home may only seem to be settled."""
    yield from (2 * model.every + 1 for model in context.case.models)
    for policy in context.policies:
        read = policy.elements(context.simulation.home.inventory.members)
        if not read.isdisjoint(context.case.start):
            yield policy.delay + 1
    for automation in context.simulation.home.automations:
        for kind, trigger in triggers_of(automation.config):
            every = str(trigger.get("minutes")) if kind == "time_pattern" else ""
            if every.startswith("/") and context.named & {*mentions(automation.config)}:
                yield (number(every[1:]) or 0) * 60 + 1


type _Hold = tuple[set[str], list[str]]
"""The stimuli that start a `for` timer, and the states that do, if only some do."""


def _holds(context: CaseContext, within: float) -> Iterator[tuple[_Hold, float]]:
    home = context.simulation.home
    for policy in context.policies:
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
            stimuli = waits_for(kind, trigger, home)
            if ALWAYS in stimuli:
                stimuli = {*mentions(automation.config)}
            yield (stimuli, [*map(str, states)]), seconds


def _starts(entry: TimelineEntry, stimuli: set[str], states: list[str]) -> bool:
    state_fits = not states or entry.data.get("state") in states
    return entry.subject in stimuli and state_fits
