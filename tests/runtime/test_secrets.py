"""Any user can list repairs and read states, so no secret is in what they show."""

import json

import pytest
import yaml
from homeassistant.exceptions import HomeAssistantError

DISARMING = """
house_rules:
  policies:
    - id: armed
      never: is_state('alarm_control_panel.house', 'disarmed') and is_state('person.a', 'not_home')
      severity: critical
automation:
  - id: disarm
    triggers: {trigger: numeric_state, entity_id: sensor.lux, above: 50}
    actions:
      - action: alarm_control_panel.alarm_disarm
        target: {entity_id: alarm_control_panel.house}
        data: {code: CODE}
      - action: light.turn_on
        entity_id: light.hall
"""  # noqa: E501
WEAK_PIN = """
input_text:
  pin: {mode: password, initial: hunter2}
house_rules:
  policies:
    - id: weak
      forall: {pin: {domain: input_text}}
      never: pin.state | length < 10
      notify: phone
"""


def shown(home, *more):
    """Return all that House Rules has said."""
    repairs = {key: home.repair_text(key) for key in home.repairs}
    states = [s for s in home.hass.states.async_all() if "house_rules" in s.entity_id]
    said = repairs, home.events, home.conflicts, home.notifications, states, more
    return repr(said).replace("\\", "")


@pytest.mark.parametrize(
    ("code", "hidden", "pasted"),
    [
        ("'918273'", "918273", "REDACTED"),
        ("918273", "918273", "REDACTED"),
        ("sesame", "sesame", "REDACTED"),
        ("'918'", "918", "REDACTED"),
        ("\"{{ '918273' }}\"", "918273", "{{ 'REDACTED' }}"),
        ("!secret alarm", "918273", "code: !secret alarm\n"),
    ],
)
async def test_a_fix_has_no_code_and_can_be_pasted(home, code, hidden, pasted):
    home.write("alarm: '918273'" if "!secret" in code else "", "secrets.yaml")
    home.add("alarm_control_panel.house", "armed_away")
    home.add("person.a", "home")
    await home.start(DISARMING.replace("CODE", code), "automation")
    (finding,) = (await home.act("analyze"))["findings"]
    assert home.conflicts
    assert hidden not in shown(home, finding)
    fix = finding["fixes"][0]
    assert yaml.compose(fix["yaml"])
    assert fix["yaml"].count("code:") == 1
    assert pasted in fix["yaml"]
    assert ("put your own value" in fix["description"]) == ("REDACTED" in pasted)


@pytest.mark.parametrize(
    "data", ["{x: !secret pin}", "{code: my_pin*1}", "{x: !env_var HOUSE_PIN}", "{}"]
)
async def test_a_failed_response_quotes_no_secret(home, monkeypatch, data):
    async def refuse(call):
        raise HomeAssistantError(f"Wrong: {[*call.data.values()] or 'other_key'}")

    monkeypatch.setenv("HOUSE_PIN", "my_pin*1")
    home.hass.services.async_register("panel", "arm", refuse)
    defined = "pin: my_pin*1" if "secret" in data else ""
    home.write(f"for_another_integration: other_key\n{defined}", "secrets.yaml")
    home.add("switch.a", "on")
    await home.start(f"""
        house_rules:
          policies:
            - id: armed
              never: is_state('switch.a', 'on')
              on_violation: {{action: panel.arm, data: {data}}}
        """)
    assert "Wrong" in shown(home)
    assert "my_pin" not in shown(home)
    assert "other_key" not in shown(home)


@pytest.mark.parametrize("secret", ["hunter_2", "-73", "long_word " * 9 + "end"])
async def test_a_mistake_quotes_no_secret(home, secret):
    home.write(f"wait: {secret}", "secrets.yaml")
    await home.start("""
        house_rules:
          policies:
            - {id: slow, never: "is_state('switch.a', 'on')", for: !secret wait}
        """)
    assert "!secret wait" in home.repair_text("mistake_in_slow")
    assert secret[:8] not in shown(home)


async def test_a_secret_entity_or_target_is_not_in_diagnostics_or_repairs(home):
    secrets = "who: device_tracker.zebra\ngone: sensor.okapi\nto: notify.quagga"
    home.write(secrets, "secrets.yaml")
    home.add("device_tracker.zebra", "home")
    home.add("sensor.okapis", "1")
    await home.start("""
        house_rules:
          policies:
            - id: here
              forall: {phone: {entity_id: !secret who}}
              never: phone.state == 'home'
              message: Somebody is here
              notify: !secret to
            - id: missing
              forall: {each: {entity_id: !secret gone}}
              never: each.state == '1'
        """)
    await home.wait(61)
    repairs = {key: home.repair_text(key) for key in home.repairs}
    said = json.dumps([await home.diagnostics(), repairs])
    assert "!secret who" in said
    assert "!secret to" in said
    assert not [each for each in ("zebra", "okapi", "quagga") if each in said]
    assert "okapi" not in repr(home.sensor("missing"))


@pytest.mark.parametrize(
    "message",
    [
        None,
        "It is {{ pin.state }}",
        "It is {{ states('input_text.pin') }}",
        "{{ pin.state | int }}",
    ],
)
async def test_a_password_helper_is_never_quoted(home, hass_storage, caplog, message):
    calls = home.add_phone()
    await home.start(
        WEAK_PIN + (f'      message: "{message}"' if message else ""), "input_text"
    )
    assert home.events[0]["facts"][0]["value"] == "REDACTED"
    await home.restart_entry()
    await home.set("input_text.pin", "long enough now", mode="password")
    episodes = await home.act("episodes")
    await home.restart_entry()
    ours = [data for key, data in hass_storage.items() if key.startswith("house_rules")]
    logged = [r.getMessage() for r in caplog.records if "house_rules" in r.name]
    assert home.story == ["started", "restored"]
    assert "hunter2" not in shown(home, [c.data for c in calls], episodes, ours, logged)


async def test_a_password_in_a_stored_violation_is_not_shown_again(home, hass_storage):
    await home.start(WEAK_PIN, "input_text")

    def as_it_was_once_stored():
        stored = json.dumps(hass_storage["house_rules.episodes"])
        stored = stored.replace("REDACTED", "hunter2")
        hass_storage["house_rules.episodes"] = json.loads(stored)

    await home.reboot(as_it_was_once_stored)
    assert "hunter2" not in shown(home)
    await home.set("input_text.pin", "long enough now", mode="password")
    assert home.story == ["started", "restored"]
    assert "hunter2" not in shown(home)


async def test_what_automations_write_to_a_password_helper_is_not_shown(home):
    def setting(key, value):
        return {
            "id": key,
            "triggers": {"trigger": "event", "event_type": "noon"},
            "conditions": "{{ has_value('input_text.word') }}",
            "actions": {
                "action": "input_text.set_value",
                "target": {"entity_id": "input_text.word"},
                "data": {"value": value},
            },
        }

    config = {
        "input_text": {"word": {"mode": "password"}},
        "automation": [setting("a", "hunter"), setting("b", "sesame")],
        "house_rules": {},
    }
    await home.start(json.dumps(config), "input_text", "automation")
    (finding,) = home.conflicts
    assert finding["kind"] == "race"
    assert "hunter" not in shown(home)
    assert "sesame" not in shown(home)


async def test_a_reading_that_equals_a_secret_is_still_told(home):
    home.write("limit: 17", "secrets.yaml")
    home.add("sensor.t", "17")
    await home.start("""
        house_rules:
          policies:
            - id: cold
              always: {condition: numeric_state, entity_id: sensor.t, above: !secret limit}
        """)  # noqa: E501
    assert "T is 17" in home.repair_text("violation_cold")
