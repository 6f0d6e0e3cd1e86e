"""Applying a fix from the panel, and undoing it. `tests/browser` has every kind."""

from pathlib import Path

import pytest
import yaml
from homeassistant.setup import async_setup_component
from homeassistant.util.file import WriteError

from custom_components.house_rules.runtime.fixes import editor_file, saving

from .test_panel import Refused, ui  # noqa: F401

CONFIGURATION = """
automation: !include automations.yaml
script: !include scripts.yaml
house_rules:
"""
WRONG = "{service: switch.turn_on, entity_id: light.a}"
LEAK = """
  policies:
    - id: leak
      severity: critical
      for: 60
      never: is_state('binary_sensor.leak', 'on') and is_state('switch.mains', 'on')
"""
BLUEPRINT = """
blueprint: {name: B, domain: automation, input: {steps: }}
triggers: {trigger: event, event_type: a}
actions: !input steps
"""


def automation(name, steps=WRONG, more=""):
    return (
        f"- id: {name}\n  triggers: {{trigger: event, event_type: {name}}}\n"
        f"  actions: [{steps}]\n{more}"
    )


class Fixable:
    def __init__(self, home, panel):
        self.home, self.panel = home, panel

    async def start(self, automations, scripts="", configuration=CONFIGURATION):
        self.home.add("light.a", "off")
        self.home.write(automations, "automations.yaml")
        self.home.write(scripts, "scripts.yaml")
        await self.home.start(configuration, "script", "automation")

    def files(self):
        paths = map(self.home.hass.config.path, ("automations.yaml", "scripts.yaml"))
        return [Path(path).read_text() for path in paths]

    def values(self):
        return [*map(yaml.safe_load, self.files())]

    async def fixes(self):
        await self.home.wait(2)
        findings = (await self.panel.ask("conflicts"))["findings"]["items"]
        return [finding["fixes"][0] for finding in findings]

    async def apply(self):
        (fix,) = await self.fixes()
        assert fix["obstacle"] is None
        await self.panel.ask("apply_fix", fix=fix["id"])
        return fix["id"]

    async def refuses(self, command, fix_id, reason):
        before = self.files()
        with pytest.raises(Refused, match=reason):
            await self.panel.ask(command, fix=fix_id)
        assert self.files() == before


@pytest.fixture
async def editors(home):
    """No view can be added once the panel's client has started the web server."""
    assert await async_setup_component(home.hass, "config", {})


@pytest.fixture
def fixable(home, editors, ui):  # noqa: ARG001, F811
    return Fixable(home, ui)


async def test_a_fix_over_two_files_is_undone_after_a_restart(fixable):
    kept = "  variables: {table: {1: a}, code: '0042', n: 1.0}\n"
    await fixable.start(automation("a", more=kept), f"s: {{sequence: [{WRONG}]}}")
    before = fixable.values()

    fix_id = await fixable.apply()

    assert [text.count("light.turn_on") for text in fixable.files()] == [1, 1]
    assert repr(fixable.values()[0][0]["variables"]) == repr(before[0][0]["variables"])
    assert await fixable.fixes() == []
    await fixable.home.restart_entry()
    (applied,) = (await fixable.panel.ask("conflicts"))["applied"]
    await fixable.panel.ask("undo_fix", fix=applied["id"])
    assert fixable.values() == before
    assert [fix["id"] for fix in await fixable.fixes()] == [fix_id]
    await fixable.refuses("undo_fix", fix_id, "no longer be undone")


async def test_nothing_is_saved_if_any_part_has_changed(fixable):
    both = automation("a") + automation("b")
    await fixable.start(both)
    (fix,) = await fixable.fixes()
    fixable.home.write(both + "  mode: queued\n", "automations.yaml")
    await fixable.refuses("apply_fix", fix["id"], "“b” .* is not as it was analysed")

    fixable.home.write(both + automation("c", "{delay: 1}"), "automations.yaml")
    await fixable.home.hass.services.async_call("automation", "reload", blocking=True)
    await fixable.refuses("apply_fix", fix["id"], "changed since this fix was found")

    await fixable.apply()
    edited = fixable.files()[0].replace("event_type: b", "event_type: bell")
    fixable.home.write(edited, "automations.yaml")
    await fixable.refuses("undo_fix", fix["id"], "“b” has changed meanwhile")


async def test_a_second_file_that_cannot_be_written_puts_the_first_back(
    fixable, monkeypatch
):
    def write(path, text):
        if path.endswith("scripts.yaml"):
            raise WriteError
        Path(path).write_text(text)

    await fixable.start(automation("a"), f"s: {{sequence: [{WRONG}]}}")
    monkeypatch.setattr(saving, "write_utf8_file_atomic", write)
    (fix,) = await fixable.fixes()

    await fixable.refuses("apply_fix", fix["id"], "scripts.yaml cannot be written")


async def test_the_first_automation_of_a_home_comes_and_goes(fixable):
    fixable.home.add("binary_sensor.leak", "off", device_class="moisture")
    fixable.home.add("switch.mains", "on")
    await fixable.start("[]", configuration=CONFIGURATION + LEAK)

    fix_id = await fixable.apply()

    assert await fixable.fixes() == []
    await fixable.panel.ask("undo_fix", fix=fix_id)
    assert len(await fixable.fixes()) == 1
    assert fixable.values()[0] == fixable.home.hass.states.async_all("automation") == []


async def test_a_blueprint_stays_a_blueprint(fixable, tmp_path):
    (tmp_path / "blueprints").mkdir()
    fixable.home.write(BLUEPRINT, "blueprints/automation/b.yaml")
    text = f"- {{id: a, use_blueprint: {{path: b.yaml, input: {{steps: [{WRONG}]}}}}}}"
    await fixable.start(text)

    await fixable.apply()

    right = text.replace("service: switch", "action: light")
    assert fixable.values()[0] == yaml.safe_load(right)


async def test_a_secret_of_another_file_is_not_written(fixable):
    rival = automation(
        "b",
        "{action: light.turn_on, entity_id: light.a}",
        "  condition: {condition: numeric_state, entity_id: a.t, above: !secret x}",
    ).replace("event_type: b", "event_type: a")
    fixable.home.write("x: 4711", "secrets.yaml")
    fixable.home.write(rival, "more.yaml")
    await fixable.start(
        automation("a", "{action: light.turn_off, entity_id: light.a}"),
        configuration=CONFIGURATION + "automation more: !include more.yaml",
    )

    (fix,) = await fixable.fixes()

    assert "above: !secret x" in fix["revisions"][0]["yaml"]
    assert "4711" not in str(await fixable.panel.ask("conflicts"))
    await fixable.refuses("apply_fix", fix["id"], "would write a secret")


@pytest.mark.parametrize(
    ("automations", "elsewhere", "reason"),
    [
        (automation("a").replace("id: a", "alias: a", 1), "", "has no id"),
        (automation("a") + "# Mine", "", "has comments"),
        (automation("a"), automation("b"), "“b” is not in automations.yaml"),
    ],
)
async def test_it_is_not_offered_where_the_editor_could_not_save(
    fixable, automations, elsewhere, reason
):
    fixable.home.write(elsewhere or "[]", "more.yaml")
    more = "automation more: !include more.yaml"
    await fixable.start(automations, configuration=CONFIGURATION + more)

    (fix,) = await fixable.fixes()

    assert reason in fix["obstacle"]
    await fixable.refuses("apply_fix", fix["id"], reason)


async def test_a_save_that_would_alter_text_is_refused(fixable):
    other = automation("b", "{delay: 1}", '  description: "x: null\\ny"\n')
    await fixable.start(automation("a") + other)
    (fix,) = await fixable.fixes()

    await fixable.refuses("apply_fix", fix["id"], "would alter other text")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("- id: a\n  alias: 'Lamp #2'\n  description: |\n    # One\n", None),
        ("\ufeff- id: a\r\n  x: &id001 {y: 1}\r\n  z: *id001\r\n", None),
        ("- id: a\n  description: | # Why\n    One\n", "has comments"),
        ("- id: a\n- id: b\n  x: !secret y", "has !secret"),
        ("- id: a\n- !include b.yaml", "has !include"),
        ("- id: a\n  x: !env_var HOME", "has !env_var"),
        ("- &base {id: a}\n- {<<: *base, id: b}", "has anchors"),
        ("- id: a\n  mode: single\n  mode: queued", "repeats a key"),
        ("- id: a\n- id: a", "the same id"),
        ("id: a", "not laid out"),
        ("- id: [a", "cannot be read"),
    ],
)
def test_what_a_save_would_lose(tmp_path, text, reason):
    (tmp_path / "automations.yaml").write_bytes(text.encode())
    file = editor_file.read_editor_file(str(tmp_path), "automation")
    if reason:
        with pytest.raises(editor_file.CannotSave, match=reason):
            file.entry("a")
    else:
        assert file.entry("a")["id"] == "a"
