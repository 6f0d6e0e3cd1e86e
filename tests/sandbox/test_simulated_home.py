"""A simulated home behaves as it would in Home Assistant."""

from datetime import datetime

import pytest

from custom_components.house_rules.sandbox.options import INSTANT, LATE, SLOW, Limits

from .jobs import play

MOTION = ("set", "binary_sensor.motion", "on")
HALL = """
automation:
  - id: hall
    triggers: {trigger: state, entity_id: binary_sensor.motion, to: "on"}
    actions:
      - {action: light.turn_on, entity_id: light.hall, data: {brightness_pct: 50}}
      - {action: notify.phone, data: {message: "{{ states('light.hall') }}"}}
      - delay: "00:10:00"
      - {action: light.turn_off, entity_id: light.hall}
"""


def on_motion(*actions, more=""):
    trigger = "{trigger: state, entity_id: binary_sensor.motion, to: 'on'}"
    steps = ", ".join(actions)
    return f"automation: [{{id: a, triggers: {trigger}, actions: [{steps}]}}]\n{more}"


@pytest.mark.parametrize(
    ("pace", "lit", "told", "message"),
    [(INSTANT, 0, 0, "on"), (SLOW, 0.3, 0.3, "on"), (LATE, 0.3, 0, "off")],
)
def test_devices_obey_at_their_pace(sandbox, home_of, pace, lit, told, message):
    played = sandbox.run(play, home_of(HALL), MOTION, pace=pace)
    timeline = played.timeline
    on, off = (m for m in timeline.of_kind("state") if m.subject == "light.hall")
    assert (on.seconds, on.data["brightness"], timeline.author(on)) == (
        lit,
        128,
        "hall",
    )
    assert off.seconds == pytest.approx(600 + told + lit)
    notice = timeline.of_kind("action")[1]
    assert (notice.seconds, notice.data) == (told, {"message": message})
    assert played.settled


@pytest.mark.parametrize(("order", "last"), [("ab", "off"), ("ba", "on")])
def test_automations_run_in_the_order_attached(sandbox, home_of, order, last):
    home = home_of("""
        automation:
          - id: a
            triggers: {trigger: event, event_type: go}
            actions: {action: switch.turn_on, entity_id: switch.x}
          - id: b
            triggers: {trigger: event, event_type: go}
            actions: {action: switch.turn_off, entity_id: switch.x}
    """)
    played = sandbox.run(play, home, ("fire", "go"), order=order)
    assert played.state("switch.x") == last


def test_the_clock_and_the_sun_are_the_homes_own(sandbox, home_of):
    home = home_of("""
        homeassistant: {time_zone: Europe/Amsterdam, latitude: 52.4, longitude: 4.9}
        automation:
          - {id: seven, triggers: {trigger: time, at: "19:00:00"}, actions: []}
          - {id: dusk, triggers: {trigger: sun, event: sunset}, actions: []}
          - {id: start, triggers: {trigger: homeassistant, event: start}, actions: []}
    """)
    evening = datetime.fromisoformat("2026-06-21T18:00")
    played = sandbox.run(play, home, ("wait", 6 * 3600), ("fire_started",), at=evening)
    hours = [(round(seconds / 3600, 1), key) for seconds, key in played.runs]
    assert hours == [(1, "seven"), (4.1, "dusk"), (6, "start")]
    assert played.state("sun.sun") == "below_horizon"


def test_starting_states_are_old_and_fire_nothing(sandbox, home_of):
    home = home_of("""
        input_select: {mode: {options: [day, night]}}
        input_number: {level: {min: 0, max: 9}}
        automation:
          - id: a
            triggers: {trigger: state, entity_id: [input_select.mode, person.ann]}
            conditions:
              - {condition: state, entity_id: input_select.mode, state: night, for: 900}
              - {condition: zone, entity_id: person.ann, zone: zone.home}
            actions: {action: input_number.increment, entity_id: input_number.level}
    """)
    start = {"input_select.mode": "night", "input_number.level": "4"}
    played = sandbox.run(play, home, ("set", "person.ann", "home"), start=start)
    assert played.runs == [(0, "a")]
    assert played.state("input_number.level") == "5.0"


def test_scenes_scripts_groups_and_timers_are_real(sandbox, home_of):
    home = home_of("""
        timer: {egg: }
        group: {all: [light.lamps, switch.fan]}
        light: [{platform: group, name: Lamps, entities: [light.a, light.b]}]
        scene: [{name: Dim, entities: {light.a: {state: "on", brightness: 9}}}]
        script:
          wind:
            sequence: {action: timer.start, entity_id: timer.egg, data: {duration: 90}}
        automation:
          - id: all_on
            triggers: {trigger: state, entity_id: binary_sensor.motion}
            actions:
              - {action: homeassistant.turn_on, entity_id: group.all}
              - {action: script.wind}
          - id: dim
            triggers: {trigger: event, event_type: timer.finished}
            actions: {scene: scene.dim}
    """)
    played = sandbox.run(play, home, MOTION)
    assert played.runs == [(0, "all_on"), (pytest.approx(90, abs=1), "dim")]
    assert [played.state(f"light.{n}", "brightness") for n in "ab"] == [9, 255]
    assert played.state("switch.fan") == played.state("light.lamps") == "on"
    assert played.timeline.author(played.timeline.of_kind("run")[1]) == "all_on"


def test_targets_follow_the_registries(sandbox, home_of):
    def entity(name, **more):
        return {"entity_id": f"light.{name}", "id": name.ljust(32, "0"), **more}

    by_device = f"{{device_id: d, domain: light, type: turn_on, entity_id: {'e':0<32}}}"
    home = home_of(
        on_motion(
            "{delay: '01:00:00'}",
            "{action: light.turn_on, target: {floor_id: up, label_id: [own, its]}}",
            by_device,
        ),
        core_floor_registry={"floors": [{"floor_id": "up"}]},
        core_label_registry={"labels": [{"label_id": "own"}, {"label_id": "its"}]},
        core_area_registry={"areas": [{"id": "attic", "floor_id": "up"}]},
        core_device_registry={"devices": [{"id": "c", "labels": ["its"]}, {"id": "d"}]},
        core_entity_registry={
            "entities": [
                entity("a", area_id="attic"),
                entity("b", labels=["own"]),
                entity("c", device_id="c"),
                entity("e", device_id="d"),
                entity("hidden", area_id="attic", hidden_by="user"),
                entity("other"),
            ]
        },
    )
    played = sandbox.run(play, home, ("fire_started",), MOTION, ("wait", 3600))
    lit = {e for e in played.final if e.startswith("light") and played.state(e) == "on"}
    assert lit == {"light.a", "light.b", "light.c", "light.e"}


#: An action, its data, and then some of its entity's fields.
COMMANDS = [
    ("alarm_control_panel.alarm_arm_away", {}, {"state": "armed_away"}),
    ("climate.set_hvac_mode", {"hvac_mode": "cool"}, {"state": "cool"}),
    ("climate.set_preset_mode", {"preset_mode": "eco"}, {"preset_mode": "eco"}),
    ("climate.set_temperature", {"temperature": 70}, {"temperature": 70}),
    ("climate.toggle", {}, {"state": "heat"}),
    ("counter.increment", {}, {"state": "1"}),
    ("cover.set_cover_position", {"position": 5}, {"state": "open"}),
    ("cover.toggle", {}, {"current_position": 100}),
    ("fan.increase_speed", {"percentage_step": 20}, {"percentage": 20}),
    ("fan.set_preset_mode", {"preset_mode": "auto"}, {"state": "on"}),
    ("fan.toggle", {}, {"state": "on"}),
    ("humidifier.set_humidity", {"humidity": 40}, {"humidity": 40}),
    ("humidifier.set_mode", {"mode": "eco"}, {"mode": "eco"}),
    ("input_datetime.set_datetime", {"timestamp": 0}, {"year": 1970}),
    ("input_number.set_value", {"value": 3}, {"state": "3.0"}),
    ("input_select.select_option", {"option": "b"}, {"state": "b"}),
    ("input_text.set_value", {"value": "hi"}, {"state": "hi"}),
    ("lawn_mower.start_mowing", {}, {"state": "mowing"}),
    ("light.toggle", {"color_name": "red"}, {"rgb_color": [255, 0, 0]}),
    ("light.turn_on", {"brightness": 0}, {"state": "off"}),
    ("lock.unlock", {}, {"state": "unlocked"}),
    ("media_player.media_play_pause", {}, {"state": "playing"}),
    ("media_player.toggle", {}, {"state": "on"}),
    ("media_player.volume_mute", {"is_volume_muted": True}, {"is_volume_muted": True}),
    ("media_player.volume_set", {"volume_level": 0.5}, {"volume_level": 0.5}),
    ("number.set_value", {"value": 500}, {"state": "500.0"}),
    ("remote.turn_on", {}, {"state": "on"}),
    ("select.select_option", {"option": "b"}, {"state": "b"}),
    ("siren.turn_on", {"tone": "bell"}, {"state": "on"}),
    ("switch.toggle", {}, {"state": "on"}),
    ("text.set_value", {"value": "hi"}, {"state": "hi"}),
    ("vacuum.start", {}, {"state": "cleaning"}),
    ("valve.open_valve", {}, {"state": "open"}),
    ("water_heater.set_operation_mode", {"operation_mode": "eco"}, {"state": "eco"}),
    ("water_heater.set_temperature", {"temperature": 55}, {"temperature": 55}),
]


def test_every_kind_of_device_obeys(sandbox, home_of):
    ids = [f"{name.partition('.')[0]}.n{n}" for n, (name, *_) in enumerate(COMMANDS)]
    actions = (
        f"{{action: {name}, entity_id: {entity}, data: {data}}}"
        for entity, (name, data, _) in zip(ids, COMMANDS, strict=True)
    )
    press = "{action: button.press, entity_id: button.b}"
    played = sandbox.run(play, home_of(on_motion(*actions, press)), MOTION)
    assert played.errors == []
    for entity, (name, _, wanted) in zip(ids, COMMANDS, strict=True):
        assert {k: played.state(entity, k) for k in wanted} == wanted, name
    assert played.state("button.b").startswith("2026-04-15T12:00")


@pytest.mark.parametrize("pause", ["", "{delay: 30},", "{delay: 3000},"])
def test_a_home_that_never_settles_has_its_cycle(sandbox, home_of, pause):
    home = home_of(f"""
        automation:
          - id: lead_in
            triggers: {{trigger: state, entity_id: binary_sensor.motion}}
            actions: {{action: switch.turn_on, entity_id: switch.x}}
          - id: stop
            triggers: {{trigger: state, entity_id: switch.x, to: "on"}}
            actions: [{pause} {{action: switch.turn_off, entity_id: switch.x}}]
          - id: start
            triggers: {{trigger: state, entity_id: switch.x, to: "off"}}
            actions: {{action: switch.turn_on, entity_id: switch.x}}
          - id: bystander
            triggers: {{trigger: state, entity_id: switch.x}}
            actions: []
    """)
    played = sandbox.run(play, home, MOTION, ("wait", 9000), pace=LATE)
    assert not played.settled
    assert played.timeline.cycle == ("stop", "start")
    assert played.timeline.halted == ("3000" not in pause)


def test_a_loop_of_events_ends_with_its_simulation(sandbox, home_of):
    home = home_of("""
        automation:
          - {id: a, triggers: {trigger: event, event_type: go}, actions: {event: go}}
    """)
    assert sandbox.run(play, home, ("fire", "go")).timeline.cycle == ("a",)
    assert sandbox.run(play, home_of(HALL), MOTION).settled


def test_a_run_that_never_yields_is_halted(sandbox, home_of):
    toggle = "{action: switch.toggle, entity_id: switch.x}"
    home = home_of(
        on_motion(f"{{repeat: {{while: '{{{{ true }}}}', sequence: {toggle}}}}}")
    )
    played = sandbox.run(play, home, MOTION, limits=Limits(entries=100))
    assert (played.timeline.halted, len(played.timeline.entries)) == (True, 100)


def test_messages_go_round_without_a_broker(sandbox, home_of):
    home = home_of("""
        automation:
          - id: relay
            triggers: {trigger: mqtt, topic: in/+}
            actions:
              action: mqtt.publish
              data: {topic: out/a/b, payload: "{{ trigger.payload_json.n + 1 }}"}
          - {id: two, triggers: {trigger: mqtt, topic: out/#, payload: 2}, actions: []}
          - {id: six, triggers: {trigger: mqtt, topic: out/#, payload: 6}, actions: []}
    """)
    played = sandbox.run(play, home, ("publish", "in/x", {"n": 1}))
    assert played.runs == [(0, "relay"), (0, "two")]
