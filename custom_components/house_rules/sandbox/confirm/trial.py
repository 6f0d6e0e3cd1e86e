"""Gives one finding its trial: chooses who takes part, replays, and decides."""

from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from dataclasses import replace
from itertools import product
from textwrap import shorten

from ...analysis.report.findings import Entry, Finding, Trial
from ...analysis.rules import is_entity
from ...analysis.symbolic.events import is_timed
from ...compiler.effects.integration_actions import BORROWED
from ...compiler.response_automations import with_responses
from ...logic.policy import Policy
from ...model.configuration import Configuration
from ..excerpt import Index
from ..integration_imitations import IMITATIONS
from ..narration import Narrator
from ..options import INSTANT, PACES
from ..own_conditions import asks_about_policies
from ..simulated_home import WEEK
from ..timeline import Timeline, TimelineEntry
from . import not_tried
from .fault_detectors import JUDGES
from .initial_states import staged_id, with_stand_ins
from .outside_events import CUES
from .witness_replay import ReplayAttempt, WitnessReplay

#: How often the cast grows by the automations that the last take would have set off.
MOST_RECASTS = 4
MOST_ENTRIES = 40

_BUG = "That is a bug in House Rules, so it now counts as only possible."
_CROWDED = (
    "it happens with its own automations alone, but others get in its way, "
    "and its witness leaves open what they check"
)
_NEWS = ("event", "outside", "broken", "mended")
_ONLY_RECORDED = BORROWED.keys() - IMITATIONS.keys()
_DEVICES = {
    "instant": "devices that obey at once",
    "slow": "devices that take a moment to obey",
    "late": "devices that take a moment to report",
}
_indexes: list[Index] = []


async def hear(
    home: Configuration, finding: Finding, policies: Sequence[Policy]
) -> Trial:
    """Replay a witness at each pace and in either order, until its fault shows."""
    home = with_responses(home, policies)
    if not asks_about_policies(home):
        policies = [policy for policy in policies if policy.id in finding.policies]
    if reason := next(_obstacles(home, finding), None):
        return not_tried(reason)
    hearing = _Trial(_index(home), finding, policies)
    first = await hearing.first_take()
    if proof := JUDGES[finding.kind](finding, first):
        return hearing.shown(first, proof)
    crowded = False
    async for take in hearing.promising_takes():
        if proof := JUDGES[finding.kind](finding, take):
            return hearing.shown(take, proof)
        crowded = True
    if reason := _CROWDED if crowded else next(hearing.excuses(first), None):
        return not_tried(reason)
    verdict = "It did not happen in the sandbox."
    return Trial(
        outcome="not_shown",
        verdict=f"{verdict} {_BUG}" if finding.certainty == "certain" else verdict,
        timeline=hearing.entries(first.timeline),
    )


def _index(home: Configuration) -> Index:
    """Return a home's index, which jobs that are sent the same home share."""
    if not _indexes or _indexes[0].home != home:
        _indexes[:] = [Index(home)]
    return _indexes[0]


def _obstacles(home: Configuration, finding: Finding) -> Iterator[str]:
    """Yield why a witness cannot be staged at all."""
    automations = {automation.key for automation in home.automations}
    for key in sorted({*finding.automations} - automations):
        yield f"the sandbox runs only automations, and “{key}” is none"
    outside = (event for event in finding.witness.events if event.type == "outside")
    for source in filter(None, (event.source for event in outside)):
        kind = source.partition(":")[0]
        if not (is_entity(source) or is_timed(source) or kind in CUES):
            yield f"the sandbox cannot make a {kind} trigger fire"


class _Trial:
    """Stages only the part of the home that a witness stirs."""

    def __init__(
        self, index: Index, finding: Finding, policies: Sequence[Policy]
    ) -> None:
        self._index, self._finding, self._policies = index, finding, policies
        self._replay = WitnessReplay(index.home, finding, policies)
        events = finding.witness.events
        #: The witness's own automations, in its order.
        self._leads = [*dict.fromkeys(e.automation for e in events if e.automation)]
        self._stirred = {entity_id for event in events for entity_id in event.states}
        self._props = {*finding.witness.start, *self._stirred}
        for policy in policies:
            members = map(index.home.inventory.members, policy.sets)
            self._props.update(policy.named_elements, *members)
        self._home = index.home

    def _excerpt(self, keys: Collection[str]) -> Configuration:
        return with_stand_ins(self._index.excerpt(keys, self._props), self._props)

    async def first_take(self) -> ReplayAttempt:
        """Return a take with instant devices, and all whom the witness sets off."""
        index = self._index
        keys = {*self._leads, *index.listeners(self._stirred)}
        if self._policies:
            keys |= index.schedules(self._finding.entities)
        for _ in range(MOST_RECASTS):
            self._home = self._excerpt(keys)
            take = await self._replay.take(self._home, INSTANT, self._leads)
            moments = take.timeline.moments
            news = {m.subject for m in moments if m.changed or m.kind in _NEWS}
            cast = (automation.key for automation in self._home.automations)
            if not (more := index.listeners(news).difference(cast)):
                break
            keys |= more
        return take

    async def promising_takes(self) -> AsyncIterator[ReplayAttempt]:
        """Yield a take for each pace and order in which the leads alone are at fault.

        They are far quicker to stage than everyone is.
        """
        finding, alone = self._finding, self._excerpt(self._leads)
        everyone = (automation.key for automation in self._home.automations)
        cast = [*dict.fromkeys([*self._leads, *everyone])]
        ways = [(*way, WEEK) for way in product(PACES, [cast, cast[::-1]][: len(cast)])]
        if finding.witness.needs_history:
            ways.append((INSTANT, cast, 1))
        for way in ways:
            if JUDGES[finding.kind](finding, await self._replay.take(alone, *way)):
                yield await self._replay.take(self._home, *way)

    def shown(self, take: ReplayAttempt, proof: TimelineEntry) -> Trial:
        """Return the trial in which a take shows the fault."""
        return Trial(
            outcome="shown",
            verdict=f"It happened in the sandbox, with {_DEVICES[take.pace.name]}.",
            devices=take.pace.name,
            timeline=self.entries(take.timeline, proof),
        )

    def excuses(self, take: ReplayAttempt) -> Iterator[str]:
        """Yield why it proves nothing that the fault did not show."""
        timeline, leads, witness = take.timeline, self._leads, self._finding.witness
        name = Narrator(self._home).name
        stirred = {moment.subject for moment in timeline.moments}
        for key in (*leads, *sorted(stirred & self._home.scripts.keys())):
            for gap in timeline.gaps.get(key, ()):
                # A stand-in for a trigger does no harm if the automation has run.
                if not (gap.kind == "trigger" and key in stirred):
                    yield f"{name(key)} is not the same there. {gap}"
        for error in timeline.of_kind("error"):
            if error.subject in leads:
                cause = shorten(error.data["message"].rpartition("Error: ")[2], 80)
                yield f"{name(error.subject)} stops on an error there ({cause})"
        for action in timeline.of_kind("action"):
            if action.subject in _ONLY_RECORDED and timeline.author(action) in leads:
                yield f"only its own integration can carry out {action.subject}"
        if event := self._replay.clock_solver.unmet():
            yield f"its witness has a {event} at a time when this home has none"
        for wait in witness.events:
            if wait.type == "wait" and wait.automation and not wait.is_delay:
                yield f"{name(wait.automation)} waits for what its witness leaves open"
        if witness.needs_history:
            yield "it depends on what went before, which its witness leaves open"
        if witness.is_redacted:
            yield "its witness rests on a secret"

    def entries(
        self, timeline: Timeline, proof: TimelineEntry | None = None
    ) -> tuple[Entry, ...]:
        """Return the part of a timeline that is about the finding, up to its proof."""
        narrator, moments = Narrator(self._home, self._policies), timeline.moments
        ending = []
        if timeline.halted:
            runs = [index for index, m in enumerate(moments) if m.kind == "run"]
            text = f"And so on, until the sandbox stops it after {len(runs)} runs."
            ending = [Entry(time=narrator.time(timeline, moments[-1]), text=text)]
            two_laps = runs[2 * len(timeline.cycle) :]
            moments = moments[: two_laps[0] if two_laps else None]
        elif proof:
            moments = moments[: 1 + [m is proof for m in moments].index(True)]
        told = (moment for moment in moments if self._matters(timeline, moment))
        entries = narrator.entries(timeline, told)
        if (extra := len(entries) - MOST_ENTRIES) > 0:
            half = MOST_ENTRIES // 2
            entries[half:-half] = [replace(entries[half], text=f"({extra} more)")]
        return (*entries, *ending)

    def _matters(self, timeline: Timeline, moment: TimelineEntry) -> bool:
        subject, author = moment.subject, timeline.author(moment)
        match moment.kind:
            case "run" | "error":
                return subject in self._leads
            case "action" | "event":
                return author in self._leads
            case "state" if author is None:
                return subject in self._props and moment.cause is not None
            case "state":
                at_stake = self._finding.entities or map(staged_id, self._stirred)
                heard = not self._index.listeners([subject]).isdisjoint(self._leads)
                return subject in at_stake or (heard and bool(moment.changed))
        return True
