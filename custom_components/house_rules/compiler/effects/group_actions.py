"""What a light group, or one of another platform, passes on to its members."""

from collections.abc import Iterator, Mapping

from ...logic import build
from ...logic.formula import TRUE, Formula
from .entity_actions import IS_PLAYER_OFF
from .level_actions import IS_MOVING, STEPPED_BRIGHTNESS, opens_on_toggle
from .terms import EntityCall, Term, is_in

type _Choices = tuple[tuple[Term | None, str], ...]
"""Tests of the group in order, each with an action. The last needs no test."""

_SWITCHES: _Choices = ((is_in("on"), "turn_off"), (None, "turn_on"))
#: The actions in which the group's own state decides what every member is told.
_DECIDED: dict[tuple[str, str], _Choices] = {
    **{(domain, "toggle"): _SWITCHES for domain in ("fan", "light", "switch")},
    **{
        (noun, "toggle"): (
            (IS_MOVING, f"stop_{noun}"),
            (opens_on_toggle, f"open_{noun}"),
            (None, f"close_{noun}"),
        )
        for noun in ("cover", "valve")
    },
    ("media_player", "toggle"): ((IS_PLAYER_OFF, "turn_on"), (None, "turn_off")),
    ("media_player", "media_play_pause"): (
        (is_in("playing"), "media_pause"),
        (None, "media_play"),
    ),
}


def forwarded(
    action: str, call: EntityCall
) -> Iterator[tuple[Formula, str, Mapping[str, Formula]]]:
    """Yield each action and data that a group may pass on, with the test for it."""
    (domain, _, name), own = action.partition("."), call.entity.domain
    data = call.data
    if own == "light" and (brightness := STEPPED_BRIGHTNESS(call)):
        data = {k: v for k, v in data.items() if not k.startswith("brightness_step")}
        data["brightness"] = brightness
    if domain not in (own, "homeassistant") or (own, name) not in _DECIDED:
        yield TRUE, action, data
        return
    otherwise: Formula = TRUE
    for term, chosen in _DECIDED[own, name]:
        test = (term and term(call)) or TRUE
        yield build.all_of([otherwise, test]), f"{own}.{chosen}", data
        otherwise = build.all_of([otherwise, build.negate(test)])
