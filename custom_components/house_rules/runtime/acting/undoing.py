"""Which write `resolve: priority` takes back, and how."""

from collections.abc import Iterable

from homeassistant.core import HomeAssistant, State
from homeassistant.helpers import entity_registry as er

from ...analysis.priorities import Priorities
from ...analysis.rules import Rule
from ...home.settings import Setting, value_in
from ...logic import fields
from ...logic.functions import number
from ..conduct.actors import Actor
from ..conduct.blame import Blame

_POSITIONS = {f"{fields.ATTRIBUTE}current_{p}" for p in ("position", "tilt_position")}


def undoing(
    hass: HomeAssistant, blames: Iterable[Blame], priorities: Priorities
) -> tuple[Setting, State] | None:
    """Return how to undo the write of the lowest automation, the latest among equals.

    If that cannot be done safely, nothing is: the others have the right of way.
    """

    def priority(actor: Actor) -> float:
        entry = er.async_get(hass).async_get(actor.id)
        labels = frozenset(entry.labels if entry else ())
        return priorities.of(
            Rule(
                key=actor.key,
                entity_id=actor.id,
                name=actor.name,
                labels=labels,
                starts=(),
            )
        )

    ranked = [
        (priority(blame.actor), -blame.time, -position, blame.command)
        for position, blame in enumerate(blames)
        if blame.actor and blame.actor.kind == "automation"
    ]
    if not ranked or (command := min(ranked)[-1]) is None:
        return None
    before, (entity_id, field, *_) = command.before, command.setting
    state, back = (
        hass.states.get(entity_id),
        Setting(entity_id, field, value_in(before, field)),
    )
    is_still_so = state is not None and command.setting.is_met_by(state)
    if (
        not is_still_so
        or before.state in fields.NO_VALUE
        or _exposes(back, command.setting)
    ):
        return None
    bare = State(entity_id, before.state)
    return back, bare if back.value is None else back.applied_to(bare)


def _exposes(back: Setting, present: Setting) -> bool:
    """Return whether going back to a value would unlock, open or disarm."""
    match back.entity.partition(".")[0]:
        case "lock":
            return back.value != "locked"
        case "alarm_control_panel":
            return present.value != "disarmed" or not str(back.value).startswith(
                "armed"
            )
        case "cover" | "valve" if back.field in _POSITIONS:
            was, now = number(back.value), number(present.value)
            return was is None or now is None or was > now
        case "cover" | "valve":
            return back.value != "closed"
    return False
