"""Tries one finding: selects the automations, replays the witness, and decides."""

from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from dataclasses import replace
from itertools import product
from textwrap import shorten

from ...analysis.report.findings import Finding, Trial, TrialEntry
from ...analysis.rules import is_entity
from ...analysis.symbolic.events import is_timed
from ...compiler.effects.integration_actions import CROSS_DOMAIN_EFFECTS
from ...compiler.response_automations import with_responses
from ...logic.policy import Policy
from ...model.configuration import Configuration
from ..excerpt import ReferenceIndex
from ..integration_imitations import IMITATIONS
from ..narration import Narrator
from ..options import INSTANT, PACES
from ..own_conditions import asks_about_policies
from ..simulated_home import WEEK
from ..timeline import Timeline, TimelineEntry
from . import not_tried
from .fault_detectors import DETECTORS
from .initial_states import valid_id, with_placeholders
from .outside_events import SOURCES
from .witness_replay import ReplayAttempt, WitnessReplay

#: The most replays that are made to find further automations that get triggered.
MAX_SELECTION_ROUNDS = 4
MAX_LINES = 40

_BUG = "That is a bug in House Rules, so it now counts as only possible."
_INTERFERENCE = (
    "it happens with its own automations alone, but others get in its way, "
    "and its witness leaves open what they check"
)
_TRIGGERING = ("event", "outside", "broken", "mended")
_ONLY_RECORDED = CROSS_DOMAIN_EFFECTS.keys() - IMITATIONS.keys()
_DEVICES = {
    "instant": "devices that obey at once",
    "slow": "devices that take a moment to obey",
    "late": "devices that take a moment to report",
}
_indexes: list[ReferenceIndex] = []


async def run_trial(
    home: Configuration, finding: Finding, policies: Sequence[Policy]
) -> Trial:
    """Replay a witness at each pace and in both orders, until its fault shows."""
    home = with_responses(home, policies)
    if not asks_about_policies(home):
        policies = [policy for policy in policies if policy.id in finding.policies]
    if reason := next(_obstacles(home, finding), None):
        return not_tried(reason)
    trial = _Trial(_index(home), finding, policies)
    first = await trial.first_attempt()
    if proof := DETECTORS[finding.kind](finding, first):
        return trial.shown(first, proof)
    async for attempt in trial.promising_attempts():
        if proof := DETECTORS[finding.kind](finding, attempt):
            return trial.shown(attempt, proof)
        reason = _INTERFERENCE
    if reason := reason or next(trial.limitations(first), None):
        return not_tried(reason)
    verdict = "It did not happen in the sandbox."
    return Trial(
        outcome="not_shown",
        verdict=f"{verdict} {_BUG}" if finding.certainty == "certain" else verdict,
        timeline=trial.lines(first.timeline),
    )


def _index(home: Configuration) -> ReferenceIndex:
    """Return a home's index, cached for later jobs with the same home."""
    if not _indexes or _indexes[0].home != home:
        _indexes[:] = [ReferenceIndex(home)]
    return _indexes[0]


def _obstacles(home: Configuration, finding: Finding) -> Iterator[str]:
    """Yield the reasons why a witness cannot be replayed at all."""
    automations = {automation.key for automation in home.automations}
    for key in sorted({*finding.automations} - automations):
        yield f"the sandbox runs only automations, and “{key}” is none"
    outside = (event for event in finding.witness.events if event.type == "outside")
    for source in filter(None, (event.source for event in outside)):
        kind = source.partition(":")[0]
        if not (is_entity(source) or is_timed(source) or kind in SOURCES):
            yield f"the sandbox cannot make a {kind} trigger fire"


class _Trial:
    """The replays of one finding, on only the part of the home that it affects."""

    def __init__(
        self, index: ReferenceIndex, finding: Finding, policies: Sequence[Policy]
    ) -> None:
        self._index, self._finding, self._policies = index, finding, policies
        self._replay = WitnessReplay(index.home, finding, policies)
        events = finding.witness.events
        #: The witness's own automations, in its order.
        self._own = [*dict.fromkeys(e.automation for e in events if e.automation)]
        self._changed = {entity_id for event in events for entity_id in event.states}
        self._entities = {*finding.witness.start, *self._changed}
        for policy in policies:
            members = map(index.home.inventory.members, policy.sets)
            self._entities.update(policy.named_elements, *members)
        self._home = index.home

    def _excerpt(self, keys: Collection[str]) -> Configuration:
        home = self._index.excerpt(keys, self._entities)
        return with_placeholders(home, self._entities)

    async def first_attempt(self) -> ReplayAttempt:
        """Replay with instant devices, and every automation that gets triggered."""
        index = self._index
        keys = {*self._own, *index.listeners(self._changed)}
        if self._policies:
            keys |= index.schedules(self._finding.entities)
        for _ in range(MAX_SELECTION_ROUNDS):
            self._home = self._excerpt(keys)
            attempt = await self._replay.play(self._home, INSTANT, self._own)
            entries = attempt.timeline.entries
            seen = {e.subject for e in entries if e.changed or e.kind in _TRIGGERING}
            selected = (automation.key for automation in self._home.automations)
            if not (more := index.listeners(seen).difference(selected)):
                break
            keys |= more
        return attempt

    async def promising_attempts(self) -> AsyncIterator[ReplayAttempt]:
        """Replay at each pace and order in which the witness's automations alone fail.

        Those few are tried first, since that is far quicker than to try them all.
        """
        if not self._own:  # The fault is that nothing runs, which only all can show.
            return
        finding, alone = self._finding, self._excerpt(self._own)
        others = (automation.key for automation in self._home.automations)
        selected = [*dict.fromkeys([*self._own, *others])]
        orders = [selected, selected[::-1]][: len(selected)]
        variants = [*product(PACES, orders, [WEEK])]
        if finding.witness.needs_history:
            variants.append((INSTANT, selected, 1))
        for variant in variants:
            attempt = await self._replay.play(alone, *variant)
            if DETECTORS[finding.kind](finding, attempt):
                yield await self._replay.play(self._home, *variant)

    def shown(self, attempt: ReplayAttempt, proof: TimelineEntry) -> Trial:
        """Return the result for a replay that shows the fault."""
        return Trial(
            outcome="shown",
            verdict=f"It happened in the sandbox, with {_DEVICES[attempt.pace.name]}.",
            devices=attempt.pace.name,
            timeline=self.lines(attempt.timeline, proof),
        )

    def limitations(self, attempt: ReplayAttempt) -> Iterator[str]:
        """Yield the reasons why a replay without the fault proves nothing."""
        timeline, own, witness = attempt.timeline, self._own, self._finding.witness
        name = Narrator(self._home).name
        subjects = {entry.subject for entry in timeline.entries}
        for key in (*own, *sorted(subjects & self._home.scripts.keys())):
            for gap in timeline.gaps.get(key, ()):
                # A stand-in for a trigger does no harm if the automation has run.
                if not (gap.kind == "trigger" and key in subjects):
                    yield f"{name(key)} is not the same there. {gap}"
        for error in timeline.of_kind("error"):
            if error.subject in own:
                cause = shorten(error.data["message"].rpartition("Error: ")[2], 80)
                yield f"{name(error.subject)} stops on an error there ({cause})"
        for action in timeline.of_kind("action"):
            if action.subject in _ONLY_RECORDED and timeline.author(action) in own:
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

    def lines(
        self, timeline: Timeline, proof: TimelineEntry | None = None
    ) -> tuple[TrialEntry, ...]:
        """Describe the entries that concern the finding, up to its proof."""
        narrator, entries = Narrator(self._home, self._policies), timeline.entries
        ending = []
        if timeline.halted:
            runs = [index for index, e in enumerate(entries) if e.kind == "run"]
            text = f"And so on, until the sandbox stops it after {len(runs)} runs."
            ending = [TrialEntry(time=narrator.time(timeline, entries[-1]), text=text)]
            after_two_rounds = runs[2 * len(timeline.cycle) :]
            entries = entries[: after_two_rounds[0] if after_two_rounds else None]
        elif proof:
            entries = entries[: 1 + [e is proof for e in entries].index(True)]
        relevant = (entry for entry in entries if self._matters(timeline, entry))
        lines = narrator.lines(timeline, relevant)
        if (extra := len(lines) - MAX_LINES) > 0:
            half = MAX_LINES // 2
            lines[half:-half] = [replace(lines[half], text=f"({extra} more)")]
        return (*lines, *ending)

    def _matters(self, timeline: Timeline, entry: TimelineEntry) -> bool:
        subject, author = entry.subject, timeline.author(entry)
        match entry.kind:
            case "run" | "error":
                return subject in self._own
            case "action" | "event":
                return author in self._own
            case "state" if author is None:
                return subject in self._entities and entry.cause is not None
            case "state":
                concerned = self._finding.entities or map(valid_id, self._changed)
                is_watched = not self._index.listeners([subject]).isdisjoint(self._own)
                return subject in concerned or (is_watched and bool(entry.changed))
        return True
