"""Random entities and options for any purpose-specific trigger or condition."""

from custom_components.house_rules.model.domain_states import STATES
from custom_components.house_rules.model.inventory import Entity, Inventory

UNITS = {
    **dict.fromkeys(("battery", "humidity", "moisture"), ("%",)),
    **dict.fromkeys(("carbon_dioxide", "volatile_organic_compounds_parts"), ("ppm",)),
    "illuminance": ("lx",),
    "power": ("W", "kW"),
    "temperature": ("°C", "°F"),
}
OPTIONS = {"hvac_mode": "heat", "zone": "zone.work"}


def _units(device_class):
    return UNITS.get(device_class, ("μg/m³",))


class Cast:
    """Two entities of each subject of a purpose, and one of some other class."""

    def __init__(self, hass, purpose, random):
        self.hass, self.purpose, self.random = hass, purpose, random
        self.entities = {}
        for subject in purpose.subjects:
            classes = [subject.device_class] * 2 + ["other"] * bool(
                subject.device_class
            )
            for index, device_class in enumerate(classes):
                entity_id = f"{subject.domain}.e{index}"
                unit = random.choice(_units(device_class))
                entity = Entity(
                    id=entity_id, name="", device_class=device_class, unit=unit
                )
                self.entities[entity_id] = (entity, subject)
        self.inventory = Inventory(
            entities={k: e for k, (e, _) in self.entities.items()}
        )

    def config(self):
        """Return a target and options, to which `behavior` may be added."""
        purpose, options = self.purpose, {}
        if purpose.option:
            options[purpose.option] = OPTIONS.get(purpose.option, "one")
        if purpose.measured:
            first = purpose.subjects[0]
            unit = "°C" if first.attribute else _units(first.device_class)[0]
            units = {"unit_of_measurement": unit} if purpose.converter else {}
            low, high = ({"number": number, **units} for number in (20, 50))
            kind = self.random.choice(("above", "below", "between", "outside"))
            ends = (
                {"value": low}
                if kind in ("above", "below")
                else {"value_min": low, "value_max": high}
            )
            options["threshold"] = {"type": kind, **ends}
        return {"target": {"entity_id": [*self.entities]}, "options": options}

    def change(self, entity_id):
        """Give an entity a random state, with the attributes that go with it."""
        entity, subject = self.entities[entity_id]
        choose = self.random.choice
        words = (*self.purpose.values, "one", "two")
        numbers = (0, 0.3, 20, 35, 50, 200)
        values = numbers if self.purpose.measured else words
        states = STATES.get(entity.domain, values)
        state = str(choose([s for s in (*states, "unavailable") if s != "standby"]))
        attributes = {
            "device_class": entity.device_class,
            "unit_of_measurement": entity.unit,
            "supported_features": 0xFFFF,
        }
        if state != "unavailable":
            attributes |= {
                subject.attribute or "other": choose(values),
                "is_closed": state == "closed",
                "in_zones": ["zone.work"] * (state == "one"),
                "next_event": state,
                "temperature_unit": "°C",
            }
        self.hass.states.async_set(entity_id, state, attributes)
