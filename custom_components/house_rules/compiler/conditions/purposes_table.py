"""Home Assistant's purpose-specific triggers and conditions, such as `door.opened`.

Home Assistant keeps their meaning in private attributes, so it is written out here.
The tests compare every row with the behaviour of the installed release.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from homeassistant.util import unit_conversion as units

from ...model.yaml_values import RELEASE
from .purposes import Purpose, PurposeSubject

#: Each row has the values that pass, the trigger's name, the condition's name, and
#: perhaps the values from which a change must come. "" means that there is none.
type _Rows = Sequence[tuple[str, ...]]


def _of(*written: str) -> tuple[PurposeSubject, ...]:
    """Return subjects that are written "domain:device_class@attribute"."""
    subjects = []
    for text in written:
        kind, _, attribute = text.partition("@")
        domain, _, device_class = kind.partition(":")
        subjects.append(PurposeSubject(domain, device_class or None, attribute or None))
    return tuple(subjects)


_ARMED = "armed_away armed_home armed_night armed_vacation armed_custom_bypass"
_CLIMATE_ON = "auto cool dry fan_only heat heat_cool"
_PLAYER_ON = "on idle paused playing buffering"
_PRESSED = Purpose(
    _of("button", "input_button"),
    repeats=True,
    # Which of its events is a press depends on the others that a remote declares.
    unmodelled=_of("event:button") if RELEASE >= (2026, 12) else (),
)

_ON_OFF = [("on", "turned_on", "is_on"), ("off", "turned_off", "is_off")]
_OPEN_CLOSED = [("on", "opened", "is_open"), ("off", "closed", "is_closed")]

#: The purposes that test the entities of their own domain, by "domain@attribute".
_OWN_STATES: dict[str, _Rows] = {
    **dict.fromkeys(("fan", "humidifier", "light", "remote", "siren"), _ON_OFF),
    "alarm_control_panel": [
        (_ARMED, "armed", "is_armed", "arming disarmed disarming pending triggered"),
        *((s, s, f"is_{s}") for s in (*_ARMED.split()[:4], "disarmed", "triggered")),
    ],
    "assist_satellite": [
        (s, s, f"is_{s}") for s in ("idle", "listening", "processing", "responding")
    ],
    "calendar": [("on", "", "is_event_active")],
    "climate": [
        ("off", "turned_off", "is_off"),
        (_CLIMATE_ON, "turned_on", "is_on", "off"),
    ],
    "climate@hvac_action": [
        (s, f"started_{s}", f"is_{s}") for s in ("cooling", "drying", "heating")
    ],
    "humidifier@action": [
        (s, f"started_{s}", f"is_{s}") for s in ("drying", "humidifying")
    ],
    "lawn_mower": [
        ("docked", "returned_to_dock", "is_docked"),
        ("error", "errored", "is_encountering_an_error"),
        ("idle", "became_idle", "is_idle"),
        ("mowing", "started_mowing", "is_mowing"),
        ("paused", "paused_mowing", "is_paused"),
        ("returning", "started_returning", "is_returning"),
    ],
    "lock": [
        *((s, s, f"is_{s}") for s in ("jammed", "locked", "unlocked")),
        ("open", "opened", "is_open"),
    ],
    "media_player": [
        ("off", "turned_off", "is_off", _PLAYER_ON),
        (_PLAYER_ON, "turned_on", "is_on", "off"),
        ("paused", "paused_playing", "is_paused", "playing buffering"),
        ("playing buffering", "started_playing", "", "off on idle paused"),
        ("off on idle", "stopped_playing", "", "playing buffering paused"),
        ("playing", "", "is_playing"),
        ("off on idle paused buffering", "", "is_not_playing"),
    ],
    "schedule": [("on", "block_started", "is_on"), ("off", "block_ended", "is_off")],
    "timer": [(s, "", f"is_{s}") for s in ("active", "idle", "paused")],
    "timer@last_transition": [
        (s, s, "") for s in ("cancelled", "finished", "paused", "restarted", "started")
    ],
    "todo": [("0", "", "all_completed")],
    "update": [
        ("on", "became_available", "is_available"),
        ("off", "", "is_not_available"),
    ],
    "vacuum": [
        ("cleaning", "started_cleaning", "is_cleaning"),
        ("docked", "returned_to_dock", "is_docked"),
        ("error", "errored", "is_encountering_an_error"),
        ("paused", "paused_cleaning", "is_paused"),
        ("returning", "started_returning", "is_returning"),
    ],
    "valve": _OPEN_CLOSED,
    "water_heater": [("off", "turned_off", "is_off")],
}

#: The other purposes that test a state: their domain, subjects and rows.
_STATES: list[tuple[str, tuple[PurposeSubject, ...], _Rows]] = [
    ("switch", _of("switch", "input_boolean"), _ON_OFF),
    *(
        (
            name,
            _of(f"binary_sensor:{'light' if name == 'illuminance' else name}"),
            [("on", "detected", "is_detected"), ("off", "cleared", "is_not_detected")],
        )
        for name in ("illuminance", "moisture", "motion", "occupancy", "vibration")
    ),
    *(
        (
            "air_quality",
            _of(f"binary_sensor:{'carbon_monoxide' if name == 'co' else name}"),
            [
                ("on", f"{name}_detected", f"is_{name}_detected"),
                ("off", f"{name}_cleared", f"is_{name}_cleared"),
            ],
        )
        for name in ("co", "gas", "smoke")
    ),
    *(
        (name, subjects, _OPEN_CLOSED)
        for name, subjects in {
            "door": _of("binary_sensor:door", "cover:door"),
            "garage_door": _of("binary_sensor:garage_door", "cover:garage"),
            "gate": _of("cover:gate"),
            "window": _of("binary_sensor:window", "cover:window"),
        }.items()
    ),
    *(
        (
            "cover",
            _of(f"cover:{name}"),
            [
                ("on", f"{name}_opened", f"{name}_is_open"),
                ("off", f"{name}_closed", f"{name}_is_closed"),
            ],
        )
        for name in ("awning", "blind", "curtain", "shade", "shutter")
    ),
    (
        "battery",
        _of("binary_sensor:battery"),
        [("on", "became_low", "is_low"), ("off", "no_longer_low", "is_not_low")],
    ),
    (
        "battery",
        _of("binary_sensor:battery_charging"),
        [
            ("on", "started_charging", "is_charging"),
            ("off", "stopped_charging", "is_not_charging"),
        ],
    ),
]


def _measure(*subjects: str, **details: Any) -> Purpose:
    return Purpose(_of(*subjects), measured=True, **details)


_SELECTS, _TEXTS = _of("select", "input_select"), _of("text", "input_text")
_TRACKED = _of("person", "device_tracker")
_TEMPERATURE = units.TemperatureConverter

#: The purposes that compare a number: domain, prefix, condition and purpose. Each has
#: the triggers `PREFIXchanged` and `PREFIXcrossed_threshold`.
_MEASURES: list[tuple[str, str, str, Purpose]] = [
    *(
        (
            "air_quality",
            f"{name}_",
            f"is_{name}_value",
            _measure(f"sensor:{kind}", converter=converter),
        )
        for name, kind, converter in (
            ("co", "carbon_monoxide", units.CarbonMonoxideConcentrationConverter),
            ("co2", "carbon_dioxide", None),
            ("n2o", "nitrous_oxide", None),
            ("no", "nitrogen_monoxide", units.NitrogenMonoxideConcentrationConverter),
            ("so2", "sulphur_dioxide", units.SulphurDioxideConcentrationConverter),
            ("no2", "nitrogen_dioxide", units.NitrogenDioxideConcentrationConverter),
            ("ozone", "ozone", units.OzoneConcentrationConverter),
            (
                "voc",
                "volatile_organic_compounds",
                units.MassVolumeConcentrationConverter,
            ),
            (
                "voc_ratio",
                "volatile_organic_compounds_parts",
                units.UnitlessRatioConverter,
            ),
            *((size, size, None) for size in ("pm1", "pm25", "pm4", "pm10")),
        )
    ),
    ("battery", "level_", "is_level", _measure("sensor:battery", any_category=True)),
    ("climate", "target_humidity_", "is_target_humidity", _measure("climate@humidity")),
    *(
        (
            name,
            "target_temperature_",
            "is_target_temperature",
            _measure(f"{name}@temperature", converter=_TEMPERATURE),
        )
        for name in ("climate", "water_heater")
    ),
    (
        "humidity",
        "",
        "is_value",
        _measure(
            "sensor:humidity",
            "weather@humidity",
            "climate@current_humidity",
            "humidifier@current_humidity",
        ),
    ),
    ("illuminance", "", "is_value", _measure("sensor:illuminance")),
    (
        "light",
        "brightness_",
        "is_brightness",
        _measure("light@brightness", full_scale=255),
    ),
    (
        "media_player",
        "volume_",
        "is_volume",
        _measure("media_player@volume_level", full_scale=1),
    ),
    ("moisture", "", "is_value", _measure("sensor:moisture")),
    ("power", "", "is_value", _measure("sensor:power", converter=units.PowerConverter)),
    ("sun", "elevation_", "elevation", _measure("sun@elevation")),
    (
        "temperature",
        "",
        "is_value",
        _measure(
            "sensor:temperature",
            "weather@temperature",
            "climate@current_temperature",
            "water_heater@current_temperature",
            converter=_TEMPERATURE,
        ),
    ),
]

#: Domain, trigger, condition and purpose.
_OTHERS: list[tuple[str, str, str, Purpose]] = [
    ("button", "pressed", "", _PRESSED),
    *(
        (domain, f"{mode}_changed", f"is_{mode}", Purpose(_of(subject), option=mode))
        for domain, subject, mode in (
            ("climate", "climate", "hvac_mode"),
            ("humidifier", "humidifier@mode", "mode"),
            ("water_heater", "water_heater", "operation_mode"),
        )
    ),
    ("counter", "", "is_value", _measure("counter")),
    (
        "doorbell",
        "rang",
        "",
        Purpose(_of("event:doorbell@event_type"), ("ring",), repeats=True),
    ),
    (
        "event",
        "received",
        "",
        Purpose(_of("event@event_type"), option="event_type", repeats=True),
    ),
    ("humidifier", "", "is_target_humidity", _measure("humidifier@humidity")),
    ("scene", "activated", "", Purpose(_of("scene"), repeats=True)),
    ("select", "selection_changed", "", Purpose(_SELECTS, repeats=True)),
    ("select", "", "is_option_selected", Purpose(_SELECTS, option="option")),
    ("sun", "", "is_up", Purpose(_of("sun"), ("above_horizon",))),
    ("sun", "", "is_set", Purpose(_of("sun"), ("below_horizon",))),
    ("text", "changed", "", Purpose(_TEXTS, repeats=True)),
    ("text", "", "is_equal_to", Purpose(_TEXTS, option="value")),
    ("todo", "", "incomplete", _measure("todo")),
    (
        "water_heater",
        "turned_on",
        "is_on",
        Purpose(_of("water_heater"), ("off",), negated=True),
    ),
    ("zone", "entered", "in_zone", Purpose(_TRACKED, option="zone")),
    ("zone", "left", "not_in_zone", Purpose(_TRACKED, option="zone", negated=True)),
    (
        "zone",
        "occupancy_cleared",
        "occupancy_is_not_detected",
        Purpose(_of("zone"), ("0",)),
    ),
    (
        "zone",
        "occupancy_detected",
        "occupancy_is_detected",
        Purpose(_of("zone"), ("0",), negated=True),
    ),
]


def _rows() -> Iterator[tuple[str, str, str, Purpose]]:
    own = [(key.partition("@")[0], _of(key), rows) for key, rows in _OWN_STATES.items()]
    for domain, subjects, rows in own + _STATES:
        for values, trigger, condition, *origins in rows:
            purpose = Purpose(
                subjects,
                values=tuple(values.split()),
                origins=tuple("".join(origins).split()),
                any_category=domain == "battery",
            )
            yield domain, trigger, condition, purpose
    for domain, prefix, condition, purpose in _MEASURES:
        yield domain, f"{prefix}crossed_threshold", condition, purpose
        yield domain, f"{prefix}changed", "", replace(purpose, repeats=True)
    yield from _OTHERS


#: The domains that have more conditions than are here.
PARTLY_KNOWN = {"media_player", "sun"}

TRIGGERS = {f"{domain}.{name}": row for domain, name, _, row in _rows() if name}
CONDITIONS = {f"{domain}.{name}": row for domain, _, name, row in _rows() if name}
