"""The commands read the policies that were saved in the panel."""

import json

from custom_components.house_rules.api.typed_yaml import whole_block
from custom_components.house_rules.cli import main
from tests.folders import write_folder

from .test_replay import HISTORY

AUTOMATION = """
automation:
  - triggers: {trigger: state, entity_id: input_boolean.bell, to: "on"}
    actions: {action: light.turn_on, entity_id: light.hall}
"""
POLICIES = {
    "dark": "id: dark\nnever: is_state('light.hall', 'on')",
    "fresh": "id: fresh\nalways: states('sensor.office_co2') < 1000",
    "typo": "id: typo\nnevr: true",
}


def with_stored(folder, policies):
    data = {"policies": {key: {"yaml": text} for key, text in policies.items()}}
    (folder / ".storage").mkdir(exist_ok=True)
    file = folder / ".storage/house_rules.policies"
    file.write_text(json.dumps({"version": 1, "data": data}))
    return str(folder)


def test_check_finds_what_breaks_one_and_warns_of_a_mistake(tmp_path, capsys):
    folder = with_stored(write_folder(tmp_path, AUTOMATION), POLICIES)
    assert main(["check", folder, "--format", "json"]) == 1
    out, err = capsys.readouterr()
    assert [each["policies"] for each in json.loads(out)["findings"]] == [["dark"]]
    assert "Rules view: typo:2: warning: This policy is left out. 'nevr'" in err


def test_a_copied_block_is_read_beside_another(tmp_path, capsys):
    copied = whole_block(POLICIES["dark"], "dark")
    folder = write_folder(tmp_path, f"{AUTOMATION}house_rules: {{grace: 5}}\n{copied}")
    assert main(["check", str(folder)]) == 1
    assert "Dark" in capsys.readouterr().out


def test_replay_has_their_episodes(tmp_path, capsys):
    folder = with_stored(write_folder(tmp_path / "config", AUTOMATION), POLICIES)
    (history := tmp_path / "history.csv").write_text(HISTORY)
    main(["replay", folder, str(history), "--format", "json"])
    episodes = json.loads(capsys.readouterr().out)["episodes"]
    assert [each["policy"] for each in episodes] == ["fresh", "fresh"]
