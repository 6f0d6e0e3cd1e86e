"""Setting up, reloading, mistakes, and taking down."""

import pytest
from homeassistant.config_entries import SOURCE_USER
from homeassistant.core import Context
from homeassistant.data_entry_flow import FlowResultType
from homeassistant.exceptions import HomeAssistantError, Unauthorized
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers import issue_registry as ir

from custom_components.house_rules.diagnostics import async_get_config_entry_diagnostics

from .conftest import WINDOW_POLICY

LAMP_POLICY = """
    - id: lamp_off
      never: is_state('light.lamp', 'on')
"""


async def test_adding_the_integration_needs_no_yaml(home):
    flows = home.hass.config_entries.flow
    form = await flows.async_init("house_rules", context={"source": SOURCE_USER})
    done = await flows.async_configure(form["flow_id"], {})
    await home.hass.async_block_till_done()
    assert done["type"] is FlowResultType.CREATE_ENTRY
    assert home.sensor("conflicts").state == "0"
    again = await flows.async_init("house_rules", context={"source": SOURCE_USER})
    assert again["reason"] == "single_instance_allowed"


async def test_policies_that_were_written_since_the_start_are_read_on_adding(home):
    home.add_room("office")
    home.write(WINDOW_POLICY)
    flows = home.hass.config_entries.flow
    form = await flows.async_init("house_rules", context={"source": SOURCE_USER})
    await flows.async_configure(form["flow_id"], {})
    await home.hass.async_block_till_done()
    assert home.sensor("window_vs_cooling").state == "off"


async def test_an_empty_block_creates_the_entry(home):
    await home.start("house_rules:")
    assert home.sensor("violations").state == "0"
    assert not home.repairs


async def test_policies_and_sets_merge_across_packages(home):
    home.add_room("office", window="on")
    home.write(
        """
        house_rules:
          policies:
            - id: shut
              forall: {window: windows}
              nevr: window.state == 'on'
            - id: closed
              forall: {window: windows}
              never: window.state == 'on'
        """,
        "packages/windows.yaml",
    )
    await home.start(
        "homeassistant:\n  packages: !include_dir_named packages" + WINDOW_POLICY
    )
    assert {event["policy"] for event in home.events} == {"window_vs_cooling", "closed"}
    assert (
        "packages/windows.yaml, line 5: 'nevr' is not a key of a policy. "
        "Did you mean 'never'?"
    ) in home.repair_text("mistake_in_shut")


async def test_names_that_do_not_exist_are_repairs_until_they_do(home):
    home.add_room("office")
    home.add("light.lamps", "off")
    await home.start(
        WINDOW_POLICY.replace("window.area == ac.area", "window.area == 'ofice'")
        + LAMP_POLICY
    )
    assert "line 8" in home.repair_text("mistake_missing_in_window_vs_cooling")
    assert "Did you mean 'office'?" in home.repair_text(
        "mistake_missing_in_window_vs_cooling"
    )
    assert "Did you mean 'light.lamps'?" in home.repair_text(
        "mistake_missing_in_lamp_off"
    )
    await home.set("light.lamp", "on")
    await home.wait(60)
    assert set(home.repairs) == {
        "mistake_missing_in_window_vs_cooling",
        "violation_lamp_off",
    }


async def test_an_empty_set_is_shown(home):
    home.add("climate.unit", "cool")
    await home.start(WINDOW_POLICY)
    assert home.sensor("window_vs_cooling").attributes["empty_sets"] == ["windows"]
    assert "windows" in home.repair_text("empty_window_vs_cooling")
    home.add_room("office")
    await home.wait(60)
    assert home.sensor("window_vs_cooling").attributes["empty_sets"] == []
    assert not home.repairs


async def test_a_condition_that_home_assistant_rejects_is_a_mistake(home):
    home.add_room("office", window="on")
    await home.start(
        WINDOW_POLICY + "    - id: odd\n      never: {condition: nowhere.is_odd}"
    )
    assert "mistake_in_odd" in home.repairs
    assert home.story == ["started"]


async def test_reloading_leaves_unchanged_policies_undisturbed(home):
    home.add_room("office", window="on")
    home.add("light.lamp", "on")
    await home.start(WINDOW_POLICY)
    await home.reload(WINDOW_POLICY.replace("No cooling", "Never cool") + LAMP_POLICY)
    assert [event["policy"] for event in home.events] == [
        "window_vs_cooling",
        "lamp_off",
    ]
    assert "Never cool" in home.repair_text("violation_window_vs_cooling")

    await home.reload(WINDOW_POLICY)
    assert home.story == ["started", "started", "removed"]
    assert home.sensor("lamp_off") is None
    assert list(home.repairs) == ["violation_window_vs_cooling"]
    await home.reload(WINDOW_POLICY + LAMP_POLICY)
    assert home.sensor("lamp_off").state == "on"


async def test_a_typo_does_not_cost_a_sensor_its_registry_entry(home):
    home.add_room("office")
    await home.start(WINDOW_POLICY)
    await home.reload(WINDOW_POLICY.replace("never:", "nver:"))
    await home.restart_entry()
    assert home.sensor("window_vs_cooling").state == "unavailable"
    await home.reload(WINDOW_POLICY)
    assert home.sensor("window_vs_cooling").state == "off"
    assert not home.repairs


async def test_unreadable_yaml_keeps_the_old_policies(home):
    home.expects_errors = True
    home.add_room("office")
    await home.start(WINDOW_POLICY)
    with pytest.raises(HomeAssistantError, match="line 2"):
        await home.reload("house_rules:\n  policies: [}")
    await home.set("binary_sensor.office_window", "on")
    assert home.story == ["started"]


async def test_tuning_and_the_unit_system_take_effect(home):
    home.add("sensor.den", "21", unit_of_measurement="°C", device_class="temperature")
    policy = """
        house_rules:
          backend: reference
          grace: 0
          policies:
            - id: warm
              forall: {room: sensor.den}
              always: room.value < 30
    """
    await home.start(policy)
    await home.hass.config.async_update(unit_system="us_customary")
    await home.wait(1)
    assert home.events[0]["message"] == "Den is 69.8 °F"
    await home.set("sensor.den", "unavailable")
    assert home.sensor("warm").attributes["violations"][0]["unchecked_since"]


@pytest.mark.parametrize(
    "action",
    [
        "reload",
        "analyze",
        "replay",
        "acknowledge",
        "snooze",
        "episodes",
        "allows",
        "report",
    ],
)
async def test_actions_are_for_admins(home, hass_read_only_user, action):
    await home.start("house_rules:")
    context = Context(user_id=hass_read_only_user.id)
    data = {"policy": "any"} if action in ("acknowledge", "snooze") else {}
    data = {"action": "light.turn_on"} if action == "allows" else data
    responds = action in ("replay", "episodes", "allows", "report")
    with pytest.raises(Unauthorized):
        await home.hass.services.async_call(
            "house_rules", action, data, True, context, return_response=responds
        )


async def test_the_total_carries_on_after_a_restart(home):
    home.add_room("office")
    await home.start(WINDOW_POLICY)
    for state in ("on", "off", "on", "off"):
        await home.set("binary_sensor.office_window", state)
    await home.restart_entry()
    await home.set("binary_sensor.office_window", "on")
    assert home.sensor("violations_total").state == "3"


async def test_diagnostics_hold_no_configured_text(home):
    home.add_room("office", window="on")
    await home.start(WINDOW_POLICY + "      message: the code is 4711")
    diagnostics = await async_get_config_entry_diagnostics(home.hass, home.entry)
    (policy,) = diagnostics["policies"]
    assert policy["sets"] == {"windows": 1, "domain: climate": 1}
    assert len(policy["violations"]) == 1
    assert "4711" not in repr(diagnostics)


async def test_removal_leaves_nothing_behind(home, hass_storage, tmp_path):
    hass = home.hass
    home.write("[]", ".storage/house_rules.log.damaged.1")
    home.add_room("office", window="on")
    await home.start(WINDOW_POLICY + LAMP_POLICY)
    ir.async_ignore_issue(
        hass, "house_rules", "mistake_missing_in_lamp_off", ignore=True
    )
    listeners = hass.bus.async_listeners()
    await home.restart_entry()
    after = hass.bus.async_listeners()
    assert after["state_changed"] == listeners["state_changed"]
    await hass.config_entries.async_remove(home.entry.entry_id)
    await home.set("binary_sensor.office_window", "off")
    assert (home.repairs, home.notifications) == ({}, {})
    assert not [key for key in hass_storage if key.startswith("house_rules")]
    assert not (tmp_path / ".storage/house_rules.log.damaged.1").exists()
    assert not [e for e in er.async_get(hass).entities if "house_rules" in e]
    assert home.story == ["started"]


async def test_a_total_that_comes_to_mix_units_is_a_repair(home):
    home.add("sensor.oven", "900", device_class="power", unit_of_measurement="W")
    await home.start("""
        house_rules:
          policies:
            - id: load
              always: {sum: {s: {device_class: power}}, of: s.value, at_most: 5000}
    """)
    home.add("sensor.car", "7", device_class="power", unit_of_measurement="kW")
    await home.wait(60)
    assert "kW" in home.repair_text("misfit_load")
