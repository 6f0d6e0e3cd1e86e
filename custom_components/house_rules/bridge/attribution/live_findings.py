"""Turns a conflict that was seen in the running home into a finding."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from homeassistant.util import dt as dt_util

from ...analysis.report.findings import Finding, Kind, Witness
from ...analysis.report.wording import listed
from ...loaders.secrets.known_secrets import is_password
from ...logic import fields
from ...model.formatting import quoted
from ...model.redaction import REDACTED
from ...monitor.episodes import Episode
from .actors import Actor
from .blame import Blame
from .commands import EntityCommand
from .sightings import BREACH, REVERSAL

_MOST_LINES = 6


def of_breach(episode: Episode, blames: Iterable[Blame]) -> Finding | None:
    """Return a finding that automations broke a policy, if any are to blame."""
    keys = _keys(blame.actor for blame in blames)
    policies = (episode.policy.id,)
    found = Finding(
        kind=BREACH, summary="", automations=keys, policies=policies, seen=1
    )
    return found if keys else None


def _of_undoings(
    kind: Kind, commands: Sequence[EntityCommand], summary: str
) -> Finding:
    steps = {
        (each.context, each.time, each.setting): each
        for command in commands
        for each in (command.undone, command)
        if each
    }
    return _finding(kind, summary, [*steps.values()], len(commands))


def _fight(commands: Sequence[EntityCommand]) -> Finding:
    actors = (each.actor for c in commands for each in (c.undone, c) if each)
    names = listed(dict.fromkeys(quoted(actor.name) for actor in actors if actor))
    summary = f"{names} keep undoing each other's changes to {commands[0].before.name}."
    return _of_undoings("fight", commands, summary)


def _manual_override(commands: Sequence[EntityCommand]) -> Finding:
    last = commands[-1]
    assert last.undone
    summary = (
        f"{_who(last.actor)} undid a person's change to {last.before.name} "
        f"after {last.time - last.undone.time:.0f} s."
    )
    return _of_undoings("manual_override", commands, summary)


def _no_effect(commands: Sequence[EntityCommand]) -> Finding:
    name, value = commands[0].before.name, _value(commands[0])
    summary = f"{name} was set to {value}, but never reported that it had followed."
    return _finding("no_effect", summary, commands, 1)


def _runaway(runs: Sequence[Actor]) -> Finding:
    last = runs[-1]
    cycle = last.chain[::-1].index(last.key) + 1 if last.key in last.chain else 0
    others = last.chain[len(last.chain) - cycle + 1 :] if cycle else ()
    trigger = last.source or "request"
    why = "each time set off by its own doing" if cycle else f"on {trigger}"
    seconds = max(last.started - runs[0].started, 1)
    return Finding(
        kind="runaway",
        certainty="confirmed",
        summary=f"{quoted(last.name)} ran {len(runs)} times in {seconds:.0f} s, {why}.",
        automations=tuple(dict.fromkeys((last.key, *others))),
        seen=len(runs),
    )


#: By a pattern's name, what makes a finding of the activities that matched it.
FINDING_BUILDERS: dict[str, Callable[[Any], Finding]] = {
    "reversal": lambda commands: _of_undoings(REVERSAL, commands, ""),
    "fight": _fight,
    "manual_override": _manual_override,
    "no_effect": _no_effect,
    "runaway": _runaway,
    "cycle": _runaway,
}


def _finding(
    kind: Kind, summary: str, steps: Sequence[EntityCommand], seen: int
) -> Finding:
    return Finding(
        kind=kind,
        certainty="confirmed",
        summary=summary,
        automations=_keys(command.actor for command in steps),
        entities=(steps[0].setting.entity,),
        witness=Witness(lines=tuple(map(_line, steps[-_MOST_LINES:]))),
        seen=seen,
    )


def _keys(actors: Iterable[Actor | None]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(actor.key for actor in actors if actor and actor.key))


def _line(command: EntityCommand) -> str:
    field, value = command.setting.field, _value(command)
    what = command.before.name
    if field != fields.RAW_STATE:
        what = f"the {field.removeprefix(fields.ATTRIBUTE).replace('_', ' ')} of {what}"
    when = dt_util.as_local(dt_util.utc_from_timestamp(command.time))
    return f"{_who(command.actor)} set {what} to {value} at {when:%H:%M:%S}."


def _value(command: EntityCommand) -> object:
    return REDACTED if is_password(command.before.attributes) else command.setting.value


def _who(actor: Actor | None) -> str:
    if actor is None:
        return "Something"
    return actor.name if actor.kind == "person" else quoted(actor.name)
