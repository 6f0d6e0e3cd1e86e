"""What a scene does to an entity, as each domain's `reproduce_state` has it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from ...analysis.rules import Write
from ...logic import build, fields
from ...logic.formula import Formula
from ...model.configuration import Yaml
from ...model.domain_states import STATES
from ...model.inventory import Entity
from ..jinja.symbols import lift, lower
from .entity_actions import ALARM_MODES, EFFECTS, IS_PLAYER_OFF
from .level_actions import COLOURS
from .terms import Effect, EntityCall, incidentally, state, when


@dataclass(frozen=True, slots=True)
class _Wanted:
    """The state and attributes that a scene has for an entity."""

    entity: Entity
    state: str
    attributes: Yaml

    def having(self, *names: str) -> Yaml:
        return {n: self.attributes[n] for n in names if n in self.attributes}

    def apply(self, effect: Effect, data: Yaml | None = None) -> Iterator[Write]:
        values = {key: lower(lift(value)) for key, value in (data or {}).items()}
        return effect(EntityCall(self.entity, values))

    def call(self, action: str | None, data: Yaml | None = None) -> Iterator[Write]:
        if action:
            yield from self.apply(EFFECTS[self.entity.domain][action], data)

    def restore(self, **actions: str) -> Iterator[Write]:
        """Call the action that sets each of some attributes, if the scene has it."""
        for name, action in actions.items():
            if data := self.having(name):
                yield from self.call(action, data)


type _Reproduce = Callable[[_Wanted], Iterator[Write]]

_SWITCHES = {"on": "turn_on", "off": "turn_off"}
_OPERATION_MODES = ("eco", "electric", "gas", "heat_pump", "high_demand", "performance")


def scene_writes(entity: Entity, wanted: Yaml) -> tuple[Write, ...]:
    """Return what a scene does to an entity."""
    written = wanted.get("state")
    reproduce = SCENE_EFFECTS.get(entity.domain)
    if reproduce is None or written is None:
        return ()
    text = ("off", "on")[written] if isinstance(written, bool) else str(written)
    attributes = {key: value for key, value in wanted.items() if value is not None}
    writes = reproduce(_Wanted(entity, text, attributes))
    return tuple({write.field: write for write in writes}.values())


def _by_state(**actions: str) -> _Reproduce:
    return lambda wanted: wanted.call(actions.get(wanted.state))


def _value(wanted: _Wanted) -> Iterator[Write]:
    return wanted.call("set_value", {"value": wanted.state})


def _climate(wanted: _Wanted) -> Iterator[Write]:
    if wanted.state in STATES["climate"]:
        yield from wanted.call("set_hvac_mode", {"hvac_mode": wanted.state})
    targets = wanted.having("temperature", "target_temp_low", "target_temp_high")
    yield from wanted.call("set_temperature", targets)
    modes = ("preset_mode", "swing_mode", "swing_horizontal_mode", "fan_mode")
    yield from wanted.restore(**{name: f"set_{name}" for name in (*modes, "humidity")})


def _can_tilt(call: EntityCall) -> Formula:
    return build.known(call.attribute("current_tilt_position"))


def _cover(wanted: _Wanted) -> Iterator[Write]:
    if wanted.state not in STATES["cover"]:
        return
    verb = "open" if wanted.state in ("open", "opening") else "close"
    if (position := wanted.attributes.get("current_position")) is None:
        yield from wanted.call(f"{verb}_cover")
    else:
        yield from wanted.call("set_cover_position", {"position": position})
    if (tilt := wanted.attributes.get("current_tilt_position")) is None:
        tilts = incidentally(EFFECTS["cover"][f"{verb}_cover_tilt"])
        yield from wanted.apply(when(_can_tilt, tilts))
    else:
        yield from wanted.call("set_cover_tilt_position", {"tilt_position": tilt})


def _fan(wanted: _Wanted) -> Iterator[Write]:
    speed = wanted.having("percentage", "preset_mode")
    yield from wanted.call(_SWITCHES.get(wanted.state), speed)
    if wanted.state == "on":
        yield from wanted.restore(direction="set_direction", oscillating="oscillate")


def _humidifier(wanted: _Wanted) -> Iterator[Write]:
    yield from wanted.call(_SWITCHES.get(wanted.state))
    if wanted.state == "on":
        yield from wanted.restore(mode="set_mode", humidity="set_humidity")


def _input_datetime(wanted: _Wanted) -> Iterator[Write]:
    has_date, has_time = "-" in wanted.state, ":" in wanted.state
    key = "date" * has_date + "time" * has_time
    return wanted.call("set_datetime" if key else None, {key: wanted.state})


def _input_select(wanted: _Wanted) -> Iterator[Write]:
    if options := wanted.having("options"):
        yield from wanted.call("set_options", options)
        wanted = replace(wanted, entity=replace(wanted.entity, capabilities=options))
    yield from _select(wanted)


def _light(wanted: _Wanted) -> Iterator[Write]:
    mode = wanted.attributes.get("color_mode", "unknown")
    colours = [*wanted.having(*COLOURS)][:1]
    if mode != "unknown" and wanted.state == "on":
        colours = [c for c in COLOURS if c in (f"{mode}_color", f"{mode}_kelvin")]
        if colours and not wanted.having(*colours):
            return
    data = wanted.having("brightness", "effect", *colours)
    yield from wanted.call(_SWITCHES.get(wanted.state), data)


def _media_player(wanted: _Wanted) -> Iterator[Write]:
    if wanted.state == "off":
        yield from wanted.call("turn_off")
        return
    yield from wanted.restore(
        source="select_source",
        sound_mode="select_sound_mode",
        volume_level="volume_set",
        is_volume_muted="volume_mute",
    )
    # It is turned on, given any media, and then told to play, pause or stop.
    has_media = len(wanted.having("media_content_type", "media_content_id")) == 2
    actions = EFFECTS["media_player"]
    match wanted.state:
        case "playing" | "buffering":
            yield from wanted.call("media_play")
        case "idle":
            yield from wanted.apply(state("idle"))
        case "paused" if has_media:
            yield from wanted.apply(state("paused"))
        case "paused":
            turns_on, pauses = actions["turn_on"], actions["media_pause"]
            yield from wanted.apply(when(IS_PLAYER_OFF, turns_on, pauses))
        case _ if has_media:
            yield from wanted.call("play_media")
        case "on":
            yield from wanted.call("turn_on")


def _select(wanted: _Wanted) -> Iterator[Write]:
    if wanted.state not in fields.NO_VALUE:
        yield from wanted.call("select_option", {"option": wanted.state})


def _vacuum(wanted: _Wanted) -> Iterator[Write]:
    actions = {"cleaning": "start", "idle": "stop", "paused": "pause"}
    actions |= dict.fromkeys(("docked", "returning"), "return_to_base")
    if wanted.state in actions:
        yield from wanted.call(actions[wanted.state])
        yield from wanted.restore(fan_speed="set_fan_speed")


def _water_heater(wanted: _Wanted) -> Iterator[Write]:
    if wanted.state in _OPERATION_MODES:
        yield from wanted.call("set_operation_mode", {"operation_mode": wanted.state})
    elif wanted.state in _SWITCHES:
        yield from wanted.call(_SWITCHES[wanted.state])
    else:
        return
    yield from wanted.restore(temperature="set_temperature", away_mode="set_away_mode")


#: By domain. A scene cannot set any other, such as a siren or a valve.
SCENE_EFFECTS: dict[str, _Reproduce] = {
    **dict.fromkeys(
        ("automation", "input_boolean", "remote", "switch"), _by_state(**_SWITCHES)
    ),
    **dict.fromkeys(
        ("counter", "input_number", "input_text", "number", "text"),
        _value,
    ),
    "alarm_control_panel": _by_state(
        **{f"armed_{mode}": f"alarm_arm_{mode}" for mode in ALARM_MODES},
        disarmed="alarm_disarm",
        triggered="alarm_trigger",
    ),
    "climate": _climate,
    "cover": _cover,
    "fan": _fan,
    "humidifier": _humidifier,
    "input_datetime": _input_datetime,
    "input_select": _input_select,
    "light": _light,
    "lock": _by_state(
        **dict.fromkeys(("locked", "locking"), "lock"),
        **dict.fromkeys(("unlocked", "unlocking"), "unlock"),
        **dict.fromkeys(("open", "opening"), "open"),
    ),
    "media_player": _media_player,
    "select": _select,
    "timer": _by_state(active="start", paused="pause", idle="cancel"),
    "vacuum": _vacuum,
    "water_heater": _water_heater,
}
