"""Finds fixed schedules that add up to more time, or more starts, than is allowed."""

from collections.abc import Collection, Iterator

from ...logic.formula import Bounded
from ..report.findings import Finding, Witness
from ..report.wording import clock_time, duration, listed, named
from ..rules import element_of
from ..symbolic.context import AnalysisContext, Fault
from ..symbolic.grounding import Instance
from ..symbolic.state import DAY
from ..symbolic.timetable import NotScheduled, Timetable
from ..symbolic.windows import limit_of, shortest

_PERIODS = {"today": "a day", "this_week": "a week", "this_month": "a month"}
#: The most stretches of the day that the example lists.
_MOST_LINES = 8


def faults(
    analysis: AnalysisContext, instance: Instance, reported: Collection[str]
) -> Iterator[Fault]:
    """Yield a fault for each quota, unless one of its automations is `reported`."""
    for quota in instance.quotas:
        fault = analysis.once(_fault, instance, quota)
        if fault and not any(key in reported for key in fault.finding.automations):
            yield fault


def _fault(
    analysis: AnalysisContext, instance: Instance, quota: Bounded
) -> Fault | None:
    policy, limit = instance.policy, limit_of(quota) or 0
    try:
        timetable = Timetable(analysis, quota.body)
    except NotScheduled:
        return None
    if not timetable.spans or (most := _most(timetable, quota, policy.delay)) <= limit:
        return None
    rules = [*dict.fromkeys(span.rules[0] for span in timetable.spans)]
    involved = dict.fromkeys(rule for span in timetable.spans for rule in span.rules)
    entities = tuple(dict.fromkeys(map(element_of, analysis.fields(quota.body))))
    names = listed(map(analysis.home.name, entities))
    window = (
        _PERIODS[quota.span] if isinstance(quota.span, str) else duration(quota.span)
    )
    if quota.statistic == "starts":
        amount, allowed = f"{most:g} starts", f"{limit:g}"
    else:
        amount, allowed = duration(most), duration(limit)
    lines = [
        f"{named(span.rules[0])} sets {names} at {clock_time(span.start)}, "
        f"until {clock_time(span.end % DAY)}."
        for span in timetable.spans[:_MOST_LINES]
    ]
    lines += ["And so on."] * (len(timetable.spans) > _MOST_LINES)
    places = [*(rule.location for rule in involved), policy.location]
    finding = Finding(
        kind="joint_violation" if len(rules) > 1 else "violation",
        summary=f"The schedule of {listed(map(named, rules))} breaks the policy "
        f"{named(policy)}: {names} comes to {amount} in {window}, and the limit is "
        f"{allowed}.",
        automations=tuple(rule.key for rule in rules),
        policies=(policy.id,),
        entities=entities,
        locations=tuple(filter(None, places)),
        witness=Witness(lines=tuple(lines)),
        advice="Decide which is right: shorten or thin out the schedule, or raise "
        "the policy's limit.",
        severity=policy.severity,
    )
    return Fault(finding)


def _most(timetable: Timetable, quota: Bounded, delay: float) -> float:
    """Return the highest value that a statistic keeps for `delay` seconds on end."""
    count = timetable.starts if quota.statistic == "starts" else timetable.total_time
    if isinstance(quota.span, str):
        whole_days = -(-shortest(quota) // DAY) * DAY
        # What starts at midnight counts for the day that begins.
        edge = 1 if quota.statistic == "starts" else 0
        return count(whole_days - delay - edge) - count(-edge)
    times = (time for span in timetable.spans for time in (span.start, span.end))
    return max(count(time) - count(time + delay - quota.span) for time in times)
