"""A small home whose states and clock can be shuffled."""

from datetime import datetime, timedelta

from homeassistant.util import dt as dt_util

GONE = ("unavailable", "unknown")
LEVELS = ("-2.5", "0", "4.5", "5", "5.0", "5.5", "6", "20", "20.25", "junk", *GONE)
STATES = {
    "light.a": ("on", "off", *GONE),
    "light.b": ("on", "off"),
    "sensor.x": LEVELS,
    "sensor.y": LEVELS,
    "sensor.words": ("Living Room", "a,b", "", "true", "on"),
    "sensor.stamp": ("2027-03-01T06:00:00+00:00", "2027-09-01T18:30:00+02:00", *GONE),
    "input_number.limit": ("0.0", "5.0", "20.0"),
    "input_select.mode": ("on", "off", "Night"),
    "person.p": ("home", "not_home", "Work", "unknown"),
}
ZONES = {"home": ["zone.home"], "Work": ["zone.work"]}
#: Times of day at and around the bounds that the tests use, in seconds.
TIMES = [
    hour * 3600 + rest for hour in (0, 6, 7, 12, 18, 22, 23) for rest in (0, 1800, 3599)
]


def shuffle(hass, freezer, random):
    """Move to a random moment, and give every entity a random state and age."""
    day = datetime(
        2027,
        random.randint(1, 12),
        random.randint(15, 28),
        tzinfo=dt_util.get_default_time_zone(),
    )
    # Just past the second, since a running clock is never exactly at a bound.
    moment = day + timedelta(seconds=random.choice(TIMES) + 0.25)
    for entity_id in (*STATES, "input_datetime.wake"):
        hass.states.async_remove(entity_id)
        freezer.move_to(
            moment
            - timedelta(seconds=random.choice((1.5, 90.5, 299.5, 300.5, 90000.5)))
        )
        change(hass, entity_id, random)
    freezer.move_to(moment)


def change(hass, entity_id, random, but=None):
    """Give one entity a random state and random attributes."""
    if entity_id == "input_datetime.wake":
        hour = random.choice((0, 7, 22))
        attributes = {"hour": hour, "minute": 30, "second": 0}
        hass.states.async_set(entity_id, f"{hour:02}:30:00", attributes)
        return
    state = random.choice([state for state in STATES[entity_id] if state != but])
    options = {
        "level": (None, 0, 5, 5.5, 200),
        "effect": (None, "rainbow", ""),
        "modes": (["a", "b"], []),
        "last": (dt_util.utcnow(),),
    }
    attributes = {
        k: random.choice(v) for k, v in options.items() if random.random() < 0.8
    }
    if entity_id == "person.p":
        attributes = {"in_zones": ZONES.get(state, [])}
    hass.states.async_set(entity_id, state, attributes)
