"""Gives one finding its trial: chooses who takes part, replays, and decides."""

from collections.abc import Iterator, Sequence
from itertools import product

from ...analysis.events import is_timed
from ...analysis.findings import Entry, Finding, Trial
from ...analysis.rules import is_entity
from ...analysis.wording import listed
from ...home.configuration import Configuration
from ...home.rules.effects_integrations import BORROWED
from ...logic.policy import Policy
from ..excerpt import Index
from ..imitations import IMITATIONS
from ..narration import Narrator
from ..setting import INSTANT, PACES, Limits
from ..timeline import Moment, Timeline
from . import not_tried
from .cues import CUES
from .judges import JUDGES
from .replay import Replay, Take
from .scenery import entities_in, staged_id, with_stand_ins

#: How often the cast grows by the automations that the last take would have set off.
MOST_RECASTS = 4
#: The runs that show a loop again, once it has gone on for a full `Limits.chain`.
SHORT_CHAIN = 24
MOST_ENTRIES = 40

_BUG = "That is a bug in House Rules, so it now counts as only possible."
_indexes: list[Index] = []


async def hear(
    home: Configuration, finding: Finding, policies: Sequence[Policy]
) -> Trial:
    """Return what comes of a witness with each pace of devices, in either order."""
    if reason := next(_obstacles(finding), None):
        return not_tried(reason)
    replay, judge = Replay(home, finding, policies), JUDGES[finding.kind]
    small, first = await _cast(_index(home), finding, policies, replay)

    keys = [automation.key for automation in small.automations]
    orders = (keys, keys[::-1]) if len(keys) > 1 else (keys,)
    proofs = [(first, judge(finding, first))]
    for pace, order in [*product(PACES, orders)][1:]:
        shown = [take.pace for take, proof in proofs if proof]
        if pace not in shown:
            chain = SHORT_CHAIN if shown and finding.kind == "loop" else Limits().chain
            take = await replay.take(small, pace, order, chain)
            proofs.append((take, judge(finding, take)))

    narrator = Narrator(small, policies)
    if found := [(take, proof) for take, proof in proofs if proof]:
        devices = tuple(take.pace.name for take, _ in found)
        return Trial(
            outcome="shown",
            verdict=f"It happened in the sandbox, with {listed(devices)} devices.",
            devices=devices,
            timeline=_entries(narrator, finding, found[0][0].timeline, found[0][1]),
        )
    if reason := next(_excuses(narrator, finding, replay, first), None):
        return not_tried(reason)
    verdict = "It did not happen in the sandbox."
    return Trial(
        outcome="not_shown",
        verdict=f"{verdict} {_BUG}" if finding.certainty == "certain" else verdict,
        timeline=_entries(narrator, finding, first.timeline),
    )


def _index(home: Configuration) -> Index:
    """Return a home's index, which jobs that are sent the same home share."""
    if not _indexes or _indexes[0].home != home:
        _indexes[:] = [Index(home)]
    return _indexes[0]


async def _cast(
    index: Index, finding: Finding, policies: Sequence[Policy], replay: Replay
) -> tuple[Configuration, Take]:
    """Return the part of the home that a witness stirs, and a first take in it."""
    named = entities_in(finding.witness)
    watched = {
        *(element for policy in policies for element in policy.named_elements),
        *(
            e
            for p in policies
            for over in p.sets
            for e in index.home.inventory.members(over)
        ),
    }
    keys = _leads(finding) | index.listeners(_stirred(finding))
    keys |= index.schedules(finding.entities) if policies else set()
    for _ in range(MOST_RECASTS):
        small = with_stand_ins(index.excerpt(keys, named | watched), named)
        take = await replay.take(small, INSTANT, (), Limits().chain)
        news = {
            moment.subject
            for moment in take.timeline.moments
            if moment.changed or moment.kind in ("event", "outside")
        }
        if not (more := index.listeners(news) - {a.key for a in small.automations}):
            break
        keys |= more
    return small, take


def _leads(finding: Finding) -> set[str]:
    return {event.automation for event in finding.witness.events if event.automation}


def _stirred(finding: Finding) -> set[str]:
    """Return the entities that change in a witness."""
    return {entity_id for event in finding.witness.events for entity_id in event.states}


def _obstacles(finding: Finding) -> Iterator[str]:
    """Yield why a witness cannot be staged at all."""
    outside = [event for event in finding.witness.events if event.type == "outside"]
    if not outside:
        yield "its witness has no event to begin with"
    for source in filter(None, (event.source for event in outside)):
        kind = source.partition(":")[0]
        if not (is_entity(source) or is_timed(source) or kind in CUES):
            yield f"the sandbox cannot make a {kind} trigger fire"


def _excuses(
    narrator: Narrator, finding: Finding, replay: Replay, take: Take
) -> Iterator[str]:
    """Yield why it proves nothing that the fault did not show."""
    timeline, leads = take.timeline, _leads(finding)
    scripts = {
        m.subject for m in timeline.of_kind("state")
    } & narrator.home.scripts.keys()
    for key in sorted(leads | scripts):
        for gap in timeline.gaps.get(key, ()):
            if not gap.endswith("stand-in"):
                yield f"{narrator.name(key)} is not the same there. {gap}"
    for error in timeline.of_kind("error"):
        if error.subject in leads:
            name, cause = narrator.name(error.subject), error.data["message"]
            yield f"{name} stops on an error there. {cause.rstrip('.')}"
    for action in timeline.of_kind("action"):
        if action.subject in BORROWED.keys() - IMITATIONS.keys():
            yield f"only its own integration can carry out {action.subject}"
    if event := replay.almanac.unmet():
        yield f"its witness has a {event} at a time when this home has none"
    for key in sorted(take.waiting & leads):
        yield f"{narrator.name(key)} waits for what the witness does not bring"
    if "!secret " in repr(finding.witness):
        yield "its witness rests on a secret"


def _entries(
    narrator: Narrator, finding: Finding, timeline: Timeline, end: Moment | None = None
) -> tuple[Entry, ...]:
    """Return the part of a timeline that is about a finding."""
    leads, moments = _leads(finding), timeline.moments
    entities = {*map(staged_id, _stirred(finding)), *finding.entities}
    if end:
        moments = moments[: next(i for i, m in enumerate(moments) if m is end) + 1]
    ending = []
    if timeline.halted:
        runs = [index for index, m in enumerate(moments) if m.kind == "run"]
        moments = moments[: runs[min(2 * len(timeline.cycle), len(runs) - 1)]]
        text = f"And so on, until the sandbox stops it after {len(runs)} runs."
        ending.append(
            Entry(time=narrator.time(timeline, timeline.moments[-1]), text=text)
        )

    def matters(moment: Moment) -> bool:
        if moment.kind in ("run", "error"):
            return moment.subject in leads
        if moment.kind == "state":
            return moment.subject in entities
        return moment.kind != "event" or timeline.author(moment) in leads

    entries = narrator.entries(timeline, filter(matters, moments))
    if len(entries) > MOST_ENTRIES:
        half = MOST_ENTRIES // 2
        gap = Entry(time=entries[half].time, text=f"({len(entries) - 2 * half} more)")
        entries[half:-half] = [gap]
    return (*entries, *ending)
