"""A replay, for people."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, tzinfo

from ..home.replay import Replay
from ..logic.policy import Policy
from ..monitor.episodes import Episode
from .terminal import counted, paragraph, styled

_LATEST = 5
_ENDINGS = {"unknown": " (then unknown)", "removed": " (then removed)"}


def describe(
    replay: Replay,
    policies: Iterable[Policy],
    name: Callable[[str], str],
    zone: tzinfo,
    *,
    every: bool,
) -> str:
    """Return each policy's episodes: the latest few, or `every` one."""
    if replay.start is None or replay.end is None:
        return "The history is empty."
    end = replay.end

    def moment(timestamp: float) -> str:
        return f"{datetime.fromtimestamp(timestamp, zone):%Y-%m-%d %H:%M:%S}"

    def line(episode: Episode) -> str:
        ending = " (still open)" if episode.end is None else ""
        length = _span((episode.end or end) - episode.start)
        length += _ENDINGS.get(episode.reason or "", ending)
        who = ", ".join(map(name, episode.binding.values()))
        return f"  {moment(episode.start)}  for {length}  {who}".rstrip()

    def section(policy: Policy) -> Iterator[str]:
        episodes = [each for each in replay.episodes if each.policy.id == policy.id]
        verdict = styled("never broken", "green")
        if episodes:
            verdict = styled(counted(len(episodes), "episode"), "red")
        yield f"{styled(policy.name, 'bold')}: {verdict}"
        shown = episodes if every else episodes[-_LATEST:]
        if earlier := len(episodes) - len(shown):
            yield styled(f"  {earlier:,} earlier; --all lists them", "dim")
        yield from map(line, shown)
        for gap in replay.gaps.get(policy.id, ()):
            yield styled(paragraph(f"{gap}.", "  ! "), "yellow")

    heading = f"From {moment(replay.start)} to {moment(end)}, {zone} time"
    return "\n\n".join([heading, *("\n".join(section(policy)) for policy in policies)])


def _span(seconds: float) -> str:
    """Return a length of time in its two largest units."""
    if seconds < 60:
        return f"{seconds:.3g} s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = [(days, "d"), (hours, "h"), (minutes, "min"), (rest, "s")]
    largest = next(index for index, (count, _) in enumerate(parts) if count)
    return " ".join(f"{n} {unit}" for n, unit in parts[largest : largest + 2] if n)
