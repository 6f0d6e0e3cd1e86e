"""The state of a group, as Home Assistant computes it from its members' states."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from ...logic import build, fields
from ...logic.formula import TRUE, UNKNOWN, Const, Formula
from ...model.domain_states import STATES

type Join = Callable[[Iterable[Formula]], Formula]
"""`build.all_of` for a group with `all: true`, else `build.any_of`."""

type _Cases = list[tuple[Formula, Formula | str]]
"""Tests in order, each with the state that it gives if it is the first to pass."""

_ON_OFF = ("on", "off")
#: For a `group.*` whose members all have the same pair here, its two states.
_PAIRS = {
    **dict.fromkeys(("device_tracker", "person"), ("home", "not_home")),
    "cover": ("open", "closed"),
    "lock": ("unlocked", "locked"),
    "plant": ("problem", "ok"),
}
#: The states in which a member of a `group.*` counts as on.
_ON_STATES: dict[str, tuple[str, ...]] = {
    **{domain: pair[:1] for domain, pair in _PAIRS.items()},
    "alarm_control_panel": (
        *("armed_away", "armed_custom_bypass", "armed_home", "armed_night"),
        *("armed_vacation", "triggered"),
    ),
    "climate": ("heat", "cool", "heat_cool", "auto", "fan_only"),
    "lock": ("unlocked", "unlocking", "locking", "open", "opening"),
    "media_player": ("on", "paused", "playing", "idle"),
    "vacuum": ("cleaning", "returning", "error"),
    "water_heater": (
        *("on", "eco", "electric", "performance", "high_demand", "heat_pump", "gas"),
    ),
}
#: A member of any other domain is on in the `_ON_STATES` of every domain.
_ANY_ON_STATE = tuple(dict.fromkeys(s for each in _ON_STATES.values() for s in each))
_IGNORED = ("air_quality", "sensor", "weather")


def group_state(
    entity_id: str,
    members: Mapping[str, Formula],
    join: Join,
    innermost: Collection[str],
) -> Formula | None:
    """Return a group's state, given each member's; None if it is not modelled.

    `innermost` has its members, with those of each `group.*` in place of that group.
    """
    domain, states = _domain(entity_id), [*members.values()]
    if domain == "group":
        return _mixed(members, join, innermost)
    if domain not in _PLATFORMS or not states:
        return None
    return _first(
        [
            (build.all_of(_each_is(states, "unavailable")), "unavailable"),
            (build.negate(join(_each_is_not(states, *fields.NO_VALUE))), "unknown"),
            *_PLATFORMS[domain](states, join),
        ]
    )


def _mixed(
    members: Mapping[str, Formula], join: Join, innermost: Collection[str]
) -> Formula | None:
    """Return the state of a `group.*`, whose members may be of any domain."""
    pairs = {_PAIRS.get(_domain(member), _ON_OFF) for member in innermost}
    on, off = pairs.pop() if len(pairs) == 1 else _ON_OFF
    counted = {
        member: _on_states(_domain(member))
        for member in members
        if _domain(member) not in _IGNORED
    }
    if not any(counted.values()):
        return None
    tests = (_is(members[member], *states) for member, states in counted.items())
    return build.if_else(join(tests), Const(on), Const(off))


def _on_states(domain: str) -> Sequence[str]:
    possible = STATES.get(domain, _ANY_ON_STATE)
    return _ON_STATES.get(domain) or [s for s in possible if s in _ANY_ON_STATE]


def _switches(states: Sequence[Formula], join: Join) -> _Cases:
    return [(join(_each_is(states, "on")), "on"), (TRUE, "off")]


def _covers(states: Sequence[Formula], _: Join) -> _Cases:
    return [*_any_is(states, "opening", "closing", "open"), (TRUE, "closed")]


def _locks(states: Sequence[Formula], _: Join) -> _Cases:
    return [
        *_any_is(states, "jammed", "opening", "locking", "open", "unlocking"),
        (build.all_of(_each_is(states, "locked")), "locked"),
        (TRUE, "unlocked"),
    ]


def _players(states: Sequence[Formula], _: Join) -> _Cases:
    one, *others = states
    return [
        (build.all_of(build.compare("==", one, other) for other in others), one),
        (build.any_of(_each_is_not(states, "off", *fields.NO_VALUE)), "on"),
        (TRUE, "off"),
    ]


#: By domain, the state of a group in which enough members have one.
_PLATFORMS: dict[str, Callable[[Sequence[Formula], Join], _Cases]] = {
    **dict.fromkeys(("binary_sensor", "fan", "light", "switch"), _switches),
    **dict.fromkeys(("cover", "valve"), _covers),
    "lock": _locks,
    "media_player": _players,
}


def _domain(entity_id: str) -> str:
    return entity_id.partition(".")[0]


def _is(state: Formula, *wanted: str) -> Formula:
    return build.any_of(build.compare("==", state, Const(each)) for each in wanted)


def _each_is(states: Sequence[Formula], *wanted: str) -> list[Formula]:
    return [_is(state, *wanted) for state in states]


def _each_is_not(states: Sequence[Formula], *wanted: str) -> list[Formula]:
    return [*map(build.negate, _each_is(states, *wanted))]


def _any_is(states: Sequence[Formula], *wanted: str) -> _Cases:
    return [(build.any_of(_each_is(states, each)), each) for each in wanted]


def _first(cases: _Cases) -> Formula:
    result: Formula = UNKNOWN
    for test, state in reversed(cases):
        value = Const(state) if isinstance(state, str) else state
        result = build.if_else(test, value, result)
    return result
