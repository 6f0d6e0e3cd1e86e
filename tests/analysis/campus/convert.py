"""Turns a campus into a Home Assistant configuration folder."""

from datetime import date
from pathlib import Path
from typing import Any

import yaml

from .dataset import Campus, Fact, Policy, Rule, Schedule

type Tree = dict[str, Any]

#: By whether some rule sets the device, and whether it is on or off.
DOMAINS = {
    (True, True): "switch",
    (True, False): "number",
    (False, True): "binary_sensor",
    (False, False): "sensor",
}


class Converter:
    """One automation for each rule, and one policy for each policy."""

    def __init__(self, campus: Campus) -> None:
        self._campus = campus
        self._set = {fact.device for rule in campus.rules for fact in rule.actions}

    def write(self, folder: Path) -> None:
        """Write `configuration.yaml` into a folder."""
        configuration = {
            "house_rules": {"policies": [*map(self._policy, self._campus.policies)]},
            "automation": [*map(self._automation, self._campus.rules)],
        }
        folder.mkdir(parents=True, exist_ok=True)
        text = yaml.dump(configuration, Dumper=yaml.CSafeDumper, sort_keys=False)
        (folder / "configuration.yaml").write_text(text)

    def _policy(self, policy: Policy) -> Tree:
        formula = " and ".join(map(self._expression, policy.facts))
        return {"id": policy.id, "never" if policy.negated else "always": formula}

    def _automation(self, rule: Rule) -> Tree:
        """Return an automation that tests the rule whenever a device of its changes."""
        watched = sorted({self._entity(fact) for fact in rule.conditions})
        return {
            "id": rule.id,
            "alias": f"App {rule.app}, rule {rule.number}",
            "triggers": [{"trigger": "state", "entity_id": watched, "to": None}],
            "conditions": [
                *_schedule(rule.schedule),
                *map(self._condition, rule.conditions),
            ],
            "actions": [*map(self._action, rule.actions)],
        }

    def _condition(self, fact: Fact) -> Tree:
        entity = {"entity_id": self._entity(fact)}
        if isinstance(fact.value, bool):
            return {"condition": "state", **entity, "state": _state(fact)}
        if bound := {">": "above", "<": "below"}.get(fact.operator):
            return {"condition": "numeric_state", **entity, bound: fact.value}
        return _template(self._expression(fact))

    def _action(self, fact: Fact) -> Tree:
        target = {"target": {"entity_id": self._entity(fact)}}
        if isinstance(fact.value, bool):
            return {"action": f"switch.turn_{_state(fact)}", **target}
        return {"action": "number.set_value", **target, "data": {"value": fact.value}}

    def _expression(self, fact: Fact) -> str:
        if isinstance(fact.value, bool):
            return f"is_state('{self._entity(fact)}', '{_state(fact)}')"
        other = f"states('sensor.{fact.other}') | float + " if fact.other else ""
        number = f"states('{self._entity(fact)}') | float"
        return f"{number} {fact.operator} {other}{fact.value}"

    def _entity(self, fact: Fact) -> str:
        domain = DOMAINS[fact.device in self._set, isinstance(fact.value, bool)]
        return f"{domain}.{fact.device}"


def _schedule(schedule: Schedule) -> list[Tree]:
    def clock(minutes: int) -> str:
        return "{:02}:{:02}:00".format(*divmod(minutes, 60))

    def calendar(day: date) -> int:
        return day.month * 100 + day.day

    # A time condition has no dates. The year is left out, so that the rules still run.
    today = "now().month * 100 + now().day"
    return [
        {
            "condition": "time",
            "after": clock(schedule.start),
            "before": clock(schedule.start + schedule.minutes),
            "weekday": list(schedule.weekdays),
        },
        _template(
            f"{calendar(schedule.first)} <= {today} <= {calendar(schedule.last)}"
        ),
    ]


def _template(expression: str) -> Tree:
    return {"condition": "template", "value_template": f"{{{{ {expression} }}}}"}


def _state(fact: Fact) -> str:
    return "on" if fact.value else "off"
