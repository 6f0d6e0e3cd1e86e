"""The table of actions names what Home Assistant has, and is looked up rightly."""

from pathlib import Path

import pytest
from homeassistant import components
from homeassistant.components.alarm_control_panel import AlarmControlPanelState
from homeassistant.components.climate import HVACMode
from homeassistant.components.cover import CoverState
from homeassistant.components.lawn_mower import LawnMowerActivity
from homeassistant.components.lock import LockState
from homeassistant.components.media_player import MediaPlayerState
from homeassistant.components.vacuum import VacuumActivity
from homeassistant.util.yaml import load_yaml_dict

from custom_components.house_rules.compiler.effects.action_effects import (
    device_action,
    is_inert,
    writes_of,
)
from custom_components.house_rules.compiler.effects.entity_actions import EFFECTS
from custom_components.house_rules.compiler.effects.scene_effects import scene_writes
from custom_components.house_rules.logic.formula import Const
from custom_components.house_rules.model.domain_states import domain_of
from custom_components.house_rules.model.inventory import Entity, Inventory


def entity(entity_id, **capabilities):
    return Entity(id=entity_id, name="", capabilities=capabilities)


def test_every_action_in_the_table_exists():
    for domain, actions in EFFECTS.items():
        described = load_yaml_dict(
            Path(components.__file__).parent / domain / "services.yaml"
        )
        assert set(actions) <= set(described), domain


@pytest.mark.parametrize(
    ("domain", "states"),
    [
        ("alarm_control_panel", AlarmControlPanelState),
        ("climate", HVACMode),
        ("cover", CoverState),
        ("lawn_mower", LawnMowerActivity),
        ("lock", LockState),
        ("media_player", MediaPlayerState),
        ("vacuum", VacuumActivity),
    ],
)
def test_a_domain_lists_all_of_its_states(domain, states):
    assert set(domain_of(entity(f"{domain}.it")).states) == set(states)


def constants(writes):
    return {write.field: write.value.value for write in writes}


@pytest.mark.parametrize("data", [{}, {"power_on": Const(False)}])
def test_a_colour_loop_turns_a_light_on_unless_told_not_to(data):
    writes = writes_of("lifx.effect_colorloop", entity("light.it"), data)

    meant = constants(write for write in writes if not write.incidental)
    assert meant == ({} if data else {"raw_state": "on"})


def test_a_position_says_whether_a_cover_is_open():
    cover = entity("cover.it")
    closed = writes_of("cover.set_cover_position", cover, {"position": Const(0)})
    assert closed == writes_of("cover.close_cover", cover, {})
    half = scene_writes(cover, {"state": "open", "current_position": 50})
    assert constants(half[:2]) == {
        "raw_state": "open",
        "attributes.current_position": 50,
    }


def test_an_action_leaves_alone_what_it_is_not_for():
    assert writes_of("light.turn_on", entity("switch.it"), {}) == ()
    assert writes_of("homeassistant.turn_on", entity("lock.it"), {}) == ()
    assert constants(writes_of("homeassistant.turn_on", entity("switch.it"), {})) == {
        "raw_state": "on"
    }
    assert writes_of("some.thing", entity("switch.it"), {}) is None
    assert is_inert("notify.phone")
    assert not is_inert("some.thing")


def test_a_device_action_is_a_plain_one():
    cover = Entity(id="cover.it", name="", registry_id="f" * 32)
    raw = {
        "device_id": "d",
        "domain": "cover",
        "entity_id": "f" * 32,
        "type": "set_tilt_position",
        "position": 5,
    }
    plain = ("cover.set_cover_tilt_position", "cover.it", {"tilt_position": 5})
    assert device_action(raw, Inventory(entities={cover.id: cover})) == plain
    assert device_action(raw, Inventory()) is None
