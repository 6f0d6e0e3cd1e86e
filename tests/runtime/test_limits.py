"""Limits hold for YAML that Home Assistant's own loader has read."""

from homeassistant.helpers import issue_registry as ir


async def test_aliases_that_multiply_cost_only_their_block(hass, home):
    links = (f"&a{n + 1} [{f'*a{n}, ' * 10}]" for n in range(20))
    await home.start(
        f"""
        house_rules:
          policies: [{{id: sound, always: true}}]
        house_rules laughs:
          policies: [{{id: laughs, always: [&a0 true, {", ".join(links)}]}}]
        """
    )
    assert hass.states.get("binary_sensor.house_rules_sound").state == "off"
    (issue,) = ir.async_get(hass).issues.values()
    assert "200,000 values" in str(issue.translation_placeholders)
