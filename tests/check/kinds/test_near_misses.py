"""Modes and keys of notifications that are nearly right."""

from contextlib import suppress

import pytest
import yaml
from homeassistant.components.climate import ClimateEntity, ClimateEntityFeature
from homeassistant.components.climate.const import DATA_COMPONENT
from homeassistant.components.notify import BaseNotificationService
from homeassistant.exceptions import ServiceValidationError
from homeassistant.setup import async_setup_component

from custom_components.house_rules.check.kinds.near_misses import near_miss

from .homes import automation, findings


@pytest.mark.parametrize(
    ("written", "choice", "is_near"),
    [
        ("Eco", "eco", True),
        ("comfrot", "comfort", True),
        ("click_action", "clickAction", True),
        ("interuption_level", "interruption-level", True),
        ("perfomence", "performance", True),
        ("eco", "eco", False),
        ("log", "low", False),
        ("night", "light", False),
        ("max_level", "min_level", False),
        ("sleep2", "sleep", False),
        ("lamp_a", "lamp_b", False),
    ],
)
def test_a_near_miss(written, choice, is_near):
    assert (near_miss(written, [choice]) == choice) is is_near


class Heater(ClimateEntity):
    entity_id = "climate.den"
    _attr_temperature_unit = "°C"
    _attr_supported_features = ClimateEntityFeature.PRESET_MODE
    _attr_hvac_mode, _attr_hvac_modes = "heat", ("heat",)
    _attr_preset_mode, _attr_preset_modes = "none", ("none", "eco")

    async def async_set_preset_mode(self, preset_mode):
        self._attr_preset_mode = preset_mode


async def test_a_mode_must_be_exact(hass):
    assert await async_setup_component(hass, "climate", {})
    await hass.data[DATA_COMPONENT].async_add_entities([heater := Heater()])

    async def choose(mode):
        data = {"entity_id": "climate.den", "preset_mode": mode}
        await hass.services.async_call("climate", "set_preset_mode", data, True)

    with pytest.raises(ServiceValidationError):
        await choose("Eco")
    await choose("eco")
    assert heater.preset_mode == "eco"


@pytest.mark.parametrize(
    ("others", "is_shown"),
    [
        ([("den", "eco")], True),
        ([], False),
        ([("loft", "eco")], False),
        ([("den", "eco"), ("den", "Eco")], False),
    ],
)
def test_a_mode_is_a_fault_if_the_home_spells_it_otherwise(tmp_path, others, is_shown):
    text = "automation:\n" + "".join(
        automation(
            "{action: climate.set_preset_mode, "
            f"entity_id: climate.{room}, data: {{preset_mode: {mode}}}}}",
            f"a{n}",
            f"{{trigger: event, event_type: e{n}}}",
        )
        for n, (room, mode) in enumerate([("den", "Eco"), *others])
    )

    finding, *_ = findings(tmp_path, text, everything=True)

    assert finding.shown_by_default is is_shown
    assert yaml.safe_load(finding.fixes[0].yaml) == {"preset_mode": "eco"}


@pytest.mark.parametrize("mode", ["eco", "Eco", "away"])
async def test_a_generic_thermostat_has_the_presets_that_it_is_given(
    hass, tmp_path, mode
):
    den = (
        "climate: [{platform: generic_thermostat, name: Den, heater: switch.a, "
        "target_sensor: sensor.a, eco_temp: 16}]\n"
    )
    data = {"entity_id": "climate.den", "preset_mode": mode}
    step = f"{{action: climate.set_preset_mode, data: {data}}}"
    assert await async_setup_component(hass, "climate", yaml.safe_load(den))
    await hass.async_block_till_done()

    with suppress(ServiceValidationError):
        await hass.services.async_call("climate", "set_preset_mode", data, True)

    works = hass.states.get("climate.den").attributes["preset_mode"] == mode
    assert works == (mode == "eco")
    assert len(findings(tmp_path, f"{den}automation:\n{automation(step)}")) == (
        not works
    )


def notifying(data, action="notify.mobile_app_phone"):
    step = f"{{action: {action}, data: {{message: Hi, data: {{{data}}}}}}}"
    return f"automation:\n{automation(step)}"


@pytest.mark.parametrize(
    ("data", "fix"),
    [
        ("priorty: high", "priority: high"),
        ("TTL: 0", "ttl: 0"),
        ("click_action: /a", "clickAction: /a"),
        ("action: [{action: A, title: B}]", "actions: [{action: A, title: B}]"),
        ("actions: [{action: A, titel: B}]", "title: B"),
        ("push: {interruption_level: active}", "interruption-level: active"),
        ("push: {sound: {critcal: 1}}", "critical: 1"),
        ("interruption-level: active", "push: {interruption-level: active}"),
    ],
)
def test_a_misspelt_key_of_a_notification(tmp_path, data, fix):
    (finding,) = findings(tmp_path, notifying(data))

    assert yaml.safe_load(finding.fixes[0].yaml) == yaml.safe_load(fix)
    assert not findings(tmp_path, notifying(data, "notify.pager"))


class Phone(BaseNotificationService):
    async def async_send_message(self, message, **more):
        self.got = message, more["data"]


async def test_a_misspelt_key_goes_to_the_phone_unnoticed(hass):
    """The app cannot be run here. `notify` neither refuses nor corrects its keys."""
    await (phone := Phone()).async_setup(hass, "mobile_app_phone", "mobile_app")
    await phone.async_register_services()
    data = {"priorty": "high", "interruption-level": "active"}

    await hass.services.async_call(
        "notify", "mobile_app_phone", {"message": "Hi", "data": data}, blocking=True
    )

    assert phone.got == ("Hi", data)


@pytest.mark.parametrize(
    "data",
    [
        "ttl: 0, uri: /a, anything: 1",
        "clickAction: /a, click_action: /a",
        "actions: '{{ buttons | default([]) }}', push: '{{ {} }}'",
        "interruption-level: active, push: {interruption-level: active}",
    ],
)
def test_other_keys_of_a_notification_are_left_alone(tmp_path, data):
    assert not findings(tmp_path, notifying(data))
