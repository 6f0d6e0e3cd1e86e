"""For each domain: states to start from, data for its actions, and scenes."""

from custom_components.house_rules.model.domain_states import STATES

HELPERS = {
    "counter": {"step": 2, "minimum": 0, "maximum": 5, "initial": 7},
    "input_boolean": {},
    "input_button": {},
    "input_datetime": {"has_time": True},
    "input_number": {"min": 0, "max": 3, "step": 1.5},
    "input_select": {"options": ["a", "b", "c"]},
    "input_text": {},
    "timer": {"duration": 60},
}
CAPABILITIES = {
    **HELPERS,
    "climate": {"hvac_modes": ["off", "heat"]},
    "select": HELPERS["input_select"],
}


def each(key, *values):
    return [{key: value} for value in values]


_POSITIONS = [
    {"state": state, "current_position": position, "current_tilt_position": position}
    for state, position in (("closed", 0), ("open", 40), ("opening", 9), ("closing", 9))
]
#: The states and attributes of a device, where `STATES` does not say enough.
DEVICE_STARTS = {
    **{domain: each("state", *states) for domain, states in STATES.items()},
    "button": each("state", "unknown"),
    "climate": each("state", "off", "heat"),
    "cover": [*_POSITIONS, {"state": "unknown", "current_tilt_position": 100}],
    "fan": [
        {"state": "off", "percentage": 0},
        *({"state": "on", "percentage": speed} for speed in (1, 50, 100)),
    ],
    "light": [
        *each("state", "off", "unknown"),
        *({"state": "on", "brightness": level} for level in (10, 128, 255)),
    ],
    "media_player": [{"state": s, "volume_level": 0.2} for s in STATES["media_player"]],
    "number": each("state", "1.0"),
    "select": each("state", "a", "b", "c"),
    "text": each("state", "old"),
    "valve": _POSITIONS,
    "water_heater": each("state", "off", "eco"),
}
#: The calls that bring any other entity to each of its states.
CALLED_STARTS = {
    "automation": [[("turn_on", {})], [("turn_off", {})]],
    "camera": [[("enable_motion_detection", {})], [("disable_motion_detection", {})]],
    "counter": [[("set_value", {"value": n})] for n in (0, 2, 4)],
    "input_boolean": [[("turn_on", {})], [("turn_off", {})]],
    "input_datetime": [[("set_datetime", {"time": "01:00"})]],
    "input_number": [[("set_value", {"value": n})] for n in (0, 2, 3)],
    "input_select": [
        [("set_options", HELPERS["input_select"]), ("select_option", {"option": o})]
        for o in "abc"
    ],
    "input_text": [[("set_value", {"value": "old"})]],
    "timer": [[("cancel", {})], [("start", {})], [("start", {}), ("pause", {})]],
    "update": [[("clear_skipped", {})], [("skip", {})]],
}

_LIGHT = [
    {},
    *each("brightness", 0, "80", 80.7, 300, -0.5),
    *each("brightness_pct", 0, 0.1, 30, 101),
    *each("brightness_step", -20, 0, 20),
    *each("brightness_step_pct", -10, 10, 100),
    *each("color_name", "red", "no such colour"),
    {"white": 0},
    {"brightness_step_pct": -10, "color_temp_kelvin": 2700},
    {"rgb_color": [1, 2, 3], "effect": "candle"},
    {"hs_color": [10, 20]},
    {"xy_color": [0.1, 0.2]},
]
_FAN = [{}, *each("percentage", 0, 33.3, 101), {"preset_mode": "auto"}]
_SPEED = [{}, *each("percentage_step", 10, 60)]
_POSITION = each("position", 0, "30", 30.5, 101)
_CYCLE = [{}, {"cycle": False}]
_MEDIA = {"media_content_id": "song", "media_content_type": "music"}
#: By action, or by its name in any domain. Any other is called with no data.
DATA = {
    **dict.fromkeys(("light.turn_on", "light.toggle"), _LIGHT),
    **dict.fromkeys(("increase_speed", "decrease_speed"), _SPEED),
    **dict.fromkeys(("set_cover_position", "set_valve_position"), _POSITION),
    **dict.fromkeys(("select_next", "select_previous"), _CYCLE),
    **dict.fromkeys(("send_command", "delete_command"), each("command", "x")),
    **dict.fromkeys(("input_text.set_value", "text.set_value"), each("value", "a", 12)),
    **{
        f"set_{key}": each(key, "some")
        for key in (
            *("fan_mode", "fan_speed", "mode", "preset_mode"),
            *("swing_horizontal_mode", "swing_mode"),
        )
    },
    "change": each("duration", -1),
    "clean_area": each("cleaning_area_id", "hall"),
    "climate.set_temperature": [
        {"temperature": "20.5"},
        {"target_temp_low": 18, "target_temp_high": 22, "hvac_mode": "heat"},
    ],
    "counter.set_value": each("value", "4", 3, 6),
    "date.set_value": each("date", "2026-02-03"),
    "datetime.set_value": each("datetime", "2026-02-03 04:05:06"),
    "fan.turn_on": _FAN,
    "input_number.set_value": each("value", "1.5", 2, 4, -1),
    "input_select.select_option": each("option", "b", "z"),
    "join": each("group_members", ["media_player.other"]),
    "media_seek": each("seek_position", 1),
    "number.set_value": each("value", 5, "2.5"),
    "oscillate": each("oscillating", True, "off"),
    "play_media": [_MEDIA, {**_MEDIA, "announce": True}],
    "remote.turn_on": [{}, {"activity": "film"}],
    "repeat_set": each("repeat", "all"),
    "select.select_option": each("option", "b"),
    "select_sound_mode": each("sound_mode", "jazz"),
    "select_source": each("source", "radio"),
    "set_away_mode": each("away_mode", True, False),
    "set_cover_tilt_position": each("tilt_position", 0, 30, 101),
    "set_datetime": [
        {"time": "7:30"},
        {"datetime": "2026-02-03 04:05:06"},
        {"date": "2026-02-03", "time": "04:05"},
        {"timestamp": 1e9},
    ],
    "set_direction": each("direction", "reverse"),
    "set_humidity": each("humidity", 45, 45.5),
    "set_hvac_mode": each("hvac_mode", "off", "heat"),
    "set_operation_mode": each("operation_mode", "gas"),
    "set_options": each("options", ["z", "b"]),
    "set_percentage": each("percentage", 0, 40),
    "shuffle_set": each("shuffle", True),
    "time.set_value": each("time", "7:30"),
    "volume_mute": each("is_volume_muted", True),
    "volume_set": each("volume_level", 0.5, 50),
    "water_heater.set_temperature": [
        {"temperature": 50},
        {"temperature": 50, "operation_mode": "gas"},
    ],
}

_COLOURS = {"state": "on", "hs_color": [10, 20], "color_temp_kelvin": 2700}
#: Besides each of a domain's `STATES`.
SCENES = {
    "climate": [
        {"state": "off", "temperature": 17, "hvac_mode": "heat"},
        {"state": "heat", "humidity": 40, "preset_mode": "eco", "fan_mode": "low"},
        {"state": "heat", "swing_mode": "on", "swing_horizontal_mode": "on"},
    ],
    "counter": each("state", "4", "3"),
    "cover": [
        {"state": "closed", "current_position": 50},
        {"state": "open", "current_position": 50, "current_tilt_position": 20},
    ],
    "date": each("state", "2026-02-03"),
    "fan": [
        {"state": state, "percentage": 40, "direction": "reverse", "oscillating": True}
        for state in ("on", "off")
    ],
    "humidifier": [{"state": s, "mode": "eco", "humidity": 40} for s in ("on", "off")],
    "input_boolean": each("state", True, False),
    "input_datetime": each("state", "07:30:00"),
    "input_number": each("state", "3", "4"),
    "input_select": [*each("state", "c", "z"), {"state": "z", "options": ["y", "z"]}],
    "input_text": each("state", "new", "unknown"),
    "light": [
        *({"state": state, "brightness": 40} for state in ("on", "off")),
        {"state": "on", "brightness_pct": 40, "color_name": "red"},
        _COLOURS,
        *({**_COLOURS, "color_mode": m} for m in ("color_temp", "xy", "brightness")),
    ],
    "media_player": [
        *({"state": state, **_MEDIA} for state in STATES["media_player"]),
        *({"state": s, "source": "radio", "volume_level": 0.5} for s in ("off", "on")),
        {"state": "idle", "sound_mode": "jazz", "is_volume_muted": True},
    ],
    "number": each("state", "5", "unavailable"),
    "remote": [{"state": "on", "activity": "film"}],
    "select": each("state", "c", "unavailable"),
    "text": each("state", "new"),
    "vacuum": [{"state": "cleaning", "fan_speed": "max"}],
    "water_heater": [
        *each("state", "on", "off", "gas", "boost"),
        {"state": "eco", "temperature": 50, "away_mode": "on"},
    ],
}
