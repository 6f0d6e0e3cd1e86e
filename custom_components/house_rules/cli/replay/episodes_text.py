"""Formats the result of `replay` as text."""

from collections.abc import Iterator
from datetime import tzinfo

from ...history.replay.result import ReplayedEpisode, ReplayResult, Summary
from ...logic.meaning import Binding
from ...report.tables import share_of
from ...report.wording import percent, span
from ..terminal import counted, local_time, paragraph, styled

_LATEST = 5
_WORST = 3
_ENDINGS = {"unknown": " (then unknown)", "removed": " (then removed)"}


def describe(replay: ReplayResult, zone: tzinfo, *, every: bool) -> str:
    """Return each policy's summary, with its latest few episodes or `every` one."""
    if not replay.watched:
        return "The history is empty."

    def names(binding: Binding) -> str:
        named = ", ".join(map(replay.name, binding.values()))
        rooms = ", ".join(replay.rooms(binding.values()))
        return f"{named} ({rooms})" if rooms else named

    def line(episode: ReplayedEpisode) -> str:
        ending = " (still open)" if episode.end is None else ""
        length = span((episode.end or replay.end) - episode.start)
        length += _ENDINGS.get(episode.reason or "", ending)
        start = local_time(episode.start, zone)
        return f"  {start}  for {length}  {names(episode.binding)}".rstrip()

    def section(summary: Summary) -> Iterator[str]:
        policy, episodes, seconds, offenders = summary
        verdict = styled("never broken", "green")
        if policy.id in replay.gaps:
            verdict = styled("no episode, but it could not be fully checked", "yellow")
        if episodes:
            count = counted(len(episodes), "episode")
            total = f"{count}, {span(seconds)} in violation"
            if (unwatched := replay.seconds_unwatched(episodes)) > seconds / 100:
                total += f", of which {span(unwatched)} not watched"
            figures = replay.figures[policy.id]
            share = percent(figures["share_in_violation"] or 0)
            verdict = f"{styled(total, 'red')} ({share} of {share_of(figures)})"
        yield f"{styled(policy.name, 'bold')}: {verdict}"
        if len(offenders) > 1:
            for rank, worst in enumerate(offenders[: None if every else _WORST], 1):
                count, length = counted(worst.episodes, "episode"), span(worst.seconds)
                yield f"  {rank}. {names(worst.binding)}: {length} in {count}"
        shown = episodes if every else episodes[-_LATEST:]
        if earlier := len(episodes) - len(shown):
            yield styled(f"  {earlier:,} earlier; --all lists them", "dim")
        yield from map(line, shown)
        for gap in replay.gaps.get(policy.id, ()):
            yield styled(paragraph(f"{gap}.", "  ! "), "yellow")

    start, end = local_time(replay.start, zone), local_time(replay.end, zone)
    heading = f"From {start} to {end}, {zone} time"
    if outages := replay.outages:
        down = span(sum(back - gone for gone, back in outages))
        heading += f"\nNot watched for {down}, over {counted(len(outages), 'restart')}"
    sections = ("\n".join(section(summary)) for summary in replay.summaries())
    return "\n\n".join([heading, *sections])
