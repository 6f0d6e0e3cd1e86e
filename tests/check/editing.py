"""A small, crowded home that is edited at random, as files."""

import json
from random import Random

import yaml

from tests.folders import write_folder

SWITCHES = ["light.a", "light.b", "switch.c", "switch.d", "input_boolean.e"]
SENSORS = ["binary_sensor.door", "binary_sensor.motion"]
MODES = ["day", "night", "away"]
AREAS = ["hall", "den"]
SCRIPTS, SCENES, KEYS = ["s1", "s2"], ["dim", "bright"], [f"a{n}" for n in range(9)]


class Home:
    def __init__(self, seed):
        self.random = Random(seed)
        self.pick = self.random.choice
        self.automations = [self.automation(key) for key in KEYS[:6]]
        self.scripts = {name: self.script() for name in SCRIPTS}
        self.scenes = {name: self.scene() for name in SCENES}
        self.policies = {name: self.policy(name) for name in "pq"}
        self.entities = {name: self.entry(name) for name in SWITCHES + SENSORS}
        self.members = self.random.sample(SWITCHES, 2)
        self.modes, self.priorities = MODES, {}
        self.blueprint = self.steps()
        self.layout = {"margin": 0, "file": "automations.yaml", "flow": False}

    def state(self):
        return self.pick(["on", "off"])

    def test(self):
        if self.random.random() < 0.2:
            return {"entity_id": "input_select.mode"}, self.pick(MODES)
        entity = self.pick([*SWITCHES, *SENSORS, *SENSORS, "group.all"])
        return {"entity_id": entity}, self.state()

    def trigger(self):
        subject, state = self.test()
        usual = {"trigger": "state", **subject, "to": state}
        rare = [
            usual | {"for": 90},
            {"trigger": "event", "event_type": "bell"},
            {"trigger": "time", "at": "07:00:00"},
            {"trigger": "light.turned_on", "target": {"area_id": self.pick(AREAS)}},
            {"trigger": "house_rules.policy_broken", "options": self.some_policy()},
            {"trigger": "house_rules.policy_restored", "options": self.some_policy()},
        ]
        return self.pick([usual] * 10 + rare)

    def condition(self):
        subject, state = self.test()
        usual = {"condition": "state", **subject, "state": state}
        lit = "{{ expand('group.all') | selectattr('state', 'eq', 'on') | list != [] }}"
        placed = f"{{{{ area_id('light.a') == '{self.pick(AREAS)}' }}}}"
        holds = {"condition": "house_rules.policy_holds", "options": self.some_policy()}
        return self.pick([usual] * 4 + [lit, placed, holds])

    def some_policy(self):
        return self.pick([{}, {"policy": self.pick("pqr")}])

    def step(self):
        turn = f"homeassistant.turn_{self.state()}"
        other = f"automation.{self.pick(KEYS)}"
        usual = {"action": turn, "target": {"entity_id": self.pick(SWITCHES)}}
        device = {"device_id": "d", "domain": "light", "entity_id": "lighta"}
        allows = {
            "condition": "house_rules.allows",
            "options": usual | self.some_policy(),
        }
        rare = [
            *[{"if": [allows], "then": [usual]}] * 2,
            {"action": turn, "target": {"area_id": self.pick(AREAS)}},
            {"action": turn, "target": {"entity_id": "group.all"}},
            {"action": f"script.{self.pick(SCRIPTS)}"},
            {"scene": f"scene.{self.pick(SCENES)}"},
            {"action": f"automation.turn_{self.state()}", "entity_id": other},
            {"action": "automation.trigger", "entity_id": other},
            {"action": "unheard.of", "entity_id": self.pick(SWITCHES)},
            device | {"type": f"turn_{self.state()}"},
            {"if": [self.condition()], "then": [usual]},
            {"event": "bell"},
            {"delay": 30},
        ]
        return self.pick([usual] * 10 + rare)

    def some(self, make, counts):
        return [make() for _ in range(self.pick(counts))]

    def steps(self):
        return self.some(self.step, [1, 1, 2, 3])

    def automation(self, key):
        triggers = self.some(self.trigger, [1, 1, 2])
        if self.random.random() < 0.15:
            use = {"path": "b.yaml", "input": {"when": triggers}}
            return {"id": key, "alias": key, "use_blueprint": use}
        return {
            "id": key,
            "alias": key,
            "triggers": triggers,
            "conditions": self.some(self.condition, [0, 0, 1]),
            "actions": self.steps(),
        }

    def script(self):
        return {"sequence": self.steps()}

    def scene(self):
        return {entity: self.state() for entity in self.random.sample(SWITCHES, 2)}

    def policy(self, name):
        one, other = (
            f"is_state('{entity}', '{self.state()}')"
            for entity in self.random.sample([*SWITCHES, SENSORS[0], "group.all"], 2)
        )
        rooms = {
            "forall": {"x": {"domain": "light"}, "y": {"domain": "switch"}},
            "when": "x.area == y.area",
            "never": f"x.state == 'on' and y.state == '{self.state()}'",
        }
        forms = [{"never": [one, other]}, {"when": one, "always": other}, rooms]
        delay = self.pick([{}, {}, {"for": 60}])
        return {"id": name, **self.pick(forms), **delay, **self.response()}

    def response(self):
        bound = {"action": "light.turn_off", "target": {"entity_id": "{{ x }}"}}
        return self.pick(
            [
                {},
                {"on_violation": self.steps()},
                {"on_violation": [bound]},
                {"on_restore": self.steps()},
                {"resolve": "priority"},
            ]
        )

    def entry(self, entity_id):
        return {
            "entity_id": entity_id,
            "id": entity_id.replace(".", ""),
            "platform": "test",
            "unique_id": entity_id,
            "area_id": self.pick(AREAS),
            "name": f"{entity_id} {self.pick('XY')}",
        }

    def edit(self):
        """Make one edit, and return what kind it was."""
        automations, pick = self.automations, self.pick
        at = self.random.randrange(len(automations))
        match kind := pick(EDITS):
            case "add":  # Its id may be taken.
                automations.insert(at, self.automation(pick(KEYS)))
            case "remove" if len(automations) > 3:
                del automations[at]
            case "alter":
                automations[at] = self.automation(automations[at]["id"])
            case "rename":
                automations[at]["alias"] += "x"
            case "reorder":
                automations.append(automations.pop(at))
            case "disable":
                was = automations[at].get("initial_state", True)
                automations[at]["initial_state"] = not was
            case "script" | "scene":
                items, names, make = {
                    "script": (self.scripts, SCRIPTS, self.script),
                    "scene": (self.scenes, SCENES, self.scene),
                }[kind]
                items[pick(names)] = make()
                items.pop(pick([*names, *[None] * 6]), None)
            case "policy":
                name = pick("pqr")
                self.policies[name] = self.policy(name)
                self.policies.pop(pick("pqrstuvw"), None)
            case "wording" | "response" if self.policies:
                policy = pick([*self.policies.values()])
                wording = pick([{"name": pick("XYZ")}, {"severity": "critical"}])
                policy.pop(pick(["on_violation", "on_restore", "resolve"]), None)
                policy |= wording if kind == "wording" else self.response()
            case "registry":
                name = pick(SWITCHES + SENSORS)
                self.entities[name] = self.entry(name)
                self.entities.pop(pick(SWITCHES + [None] * 20), None)
            case "group":
                self.members = self.random.sample(SWITCHES, 2)
            case "options":
                self.modes = self.random.sample(MODES, 2)
            case "blueprint":
                self.blueprint = self.steps()
            case "priority":
                self.priorities[pick(KEYS)] = pick([1, 2])
            case "layout":
                self.layout = {
                    "margin": pick(range(9)),
                    "file": pick(["automations.yaml", "other.yaml"]),
                    "flow": pick([False, None]),
                }
        return kind

    def write(self, folder):
        def dump(data):
            unshared = json.loads(json.dumps(data))
            flow = self.layout["flow"]
            text = yaml.safe_dump(unshared, sort_keys=False, default_flow_style=flow)
            return "#\n" * self.layout["margin"] + text

        main = {
            "input_select": {"mode": {"options": self.modes}},
            "group": {"all": self.members},
            "script": self.scripts,
            "scene": [{"name": n, "entities": e} for n, e in self.scenes.items()],
            "house_rules": {
                "policies": [*self.policies.values()],
                "priorities": {"automations": self.priorities},
            },
        }
        about = {"name": "B", "domain": "automation", "input": {"when": {}}}
        blueprint = dump({"blueprint": about, "actions": self.blueprint})
        return write_folder(
            folder,
            f"automation: !include {self.layout['file']}\n{dump(main)}",
            {
                self.layout["file"]: dump(self.automations),
                "blueprints/automation/b.yaml": f"{blueprint}triggers: !input when\n",
            },
            core_entity_registry={"entities": [*self.entities.values()]},
            core_area_registry={"areas": [{"id": a, "name": a} for a in AREAS]},
        )


EDITS = [
    *["add", "remove", "alter", "alter", "rename", "reorder", "disable", "script"],
    *["scene", "policy", "wording", "registry", "registry", "group", "options"],
    *["blueprint", "priority", "layout", "response", "response"],
]
