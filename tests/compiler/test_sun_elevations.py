"""The sun conditions' elevations are Home Assistant's."""

from homeassistant.components.sun import const

from custom_components.house_rules.compiler.conditions import sun_conditions


def test_they_match():
    for name in ("HORIZON", "CIVIL", "NAUTICAL", "ASTRONOMICAL"):
        assert getattr(sun_conditions, name) == getattr(const, f"ELEVATION_{name}")
    for name in ("GOLDEN_HOUR", "BLUE_HOUR"):
        theirs = [getattr(const, f"ELEVATION_{name}_{end}") for end in ("LOW", "HIGH")]
        assert [*getattr(sun_conditions, name)] == theirs
