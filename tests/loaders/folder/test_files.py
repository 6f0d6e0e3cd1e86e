"""Includes, packages, secrets, and what happens when one is missing or broken."""

import pytest

from custom_components.house_rules.loaders.folder.folder_configuration import (
    load_folder,
)
from custom_components.house_rules.model.errors import ConfigError, locate
from tests.folders import automation, write_folder


def keys(configuration):
    return [item.key for item in configuration.automations]


def causes(configuration):
    return [item.cause for item in configuration.unloaded]


def test_every_form_of_include(load):
    configuration = load(
        """
        automation: !include automations.yaml
        automation single: !include_dir_list single
        automation merged: !include_dir_merge_list merged
        automation empty: !include empty.yaml
        script: !include_dir_named scripts
        group: !include_dir_merge_named groups
        """,
        {
            "automations.yaml": f"- {automation('a')}",
            "empty.yaml": "# Nothing yet",
            "single/b.yaml": automation("b"),
            "single/deeper/c.yaml": automation("c"),
            "single/.hidden/x.yaml": automation("hidden"),
            "single/other.yml": automation("wrong_suffix"),
            "merged/d.yaml": f"- {automation('d')}\n- !include ../e.yaml",
            "e.yaml": automation("e"),
            "scripts/bedtime.yaml": "sequence: []",
            "scripts/secrets.yaml": "password: hunter2",
            "groups/all.yaml": "lamps: light.a, light.b",
        },
    )
    assert keys(configuration) == ["a", "b", "c", "d", "e"]
    assert list(configuration.scripts) == ["script.bedtime"]
    assert configuration.groups == {"group.lamps": ("light.a", "light.b")}
    assert not configuration.unloaded


@pytest.mark.parametrize("mount", ["/config", "/homeassistant"])
def test_absolute_include_means_the_folder(load, mount):
    files = {"parts/a.yaml": automation("a")}
    assert keys(load(f"automation: !include {mount}/parts/a.yaml", files)) == ["a"]


def test_packages_add_automations_and_policies(load):
    configuration = load(
        f"""
        homeassistant:
          packages: !include_dir_named packages
        automation: {automation("main")}
        house_rules: {{policies: [one]}}
        """,
        {
            "packages/hall.yaml": f"automation hall: [{automation('packaged')}]",
            "packages/rules.yaml": "house_rules: {policies: [two]}",
            "packages/empty.yaml": "",
        },
    )
    assert keys(configuration) == ["main", "packaged"]
    assert configuration.house_rules == ({"policies": ["one"]}, {"policies": ["two"]})


def test_mappings_lists_and_strings_keep_their_place(load, tmp_path):
    (loaded,) = load(
        "automation: !include a.yaml",
        {
            "secrets.yaml": "lamp: light.hall",
            "a.yaml": """
                # The hall
                - id: a
                  triggers: []
                  actions:
                    - action: light.turn_on
                      entity_id: !secret lamp
                """,
        },
    ).automations
    (step,) = steps = loaded.config["actions"]
    places = [loaded.location, *map(locate, (steps, step, step["entity_id"]))]
    assert {place.file for place in places} == {str(tmp_path / "a.yaml")}
    assert [place.line for place in places] == [2, 5, 5, 6]


def test_the_nearest_secret_is_used_and_listed(load):
    configuration = load(
        "automation: !include rooms/a.yaml\nhttp: {password: !secret password}",
        {
            "secrets.yaml": "name: far\nlimit: 25\npassword: hunter2",
            "rooms/secrets.yaml": "name: near",
            "rooms/a.yaml": automation("a", "alias: !secret name, max: !secret limit"),
        },
    )
    config = configuration.automations[0].config
    assert (config["alias"], config["max"]) == ("near", 25)
    assert configuration.secrets == {"near": "name", "25": "limit"}


def test_missing_parts_are_listed_and_the_rest_is_loaded(load, monkeypatch):
    monkeypatch.delenv("HOUSE_TOKEN", raising=False)
    configuration = load(
        f"""
        http: {{password: !secret password, token: !env_var HOUSE_TOKEN}}
        script: !include scripts.yaml
        scene: !include_dir_list scenes
        automation old: !include old.yaml
        automation:
          - {automation("fine")}
          - {automation("unknown_data", "variables: {to: !secret phone}")}
          - {automation("unknown_guard", "conditions: !include guard.yaml")}
        """
    )
    assert keys(configuration) == ["fine", "unknown_data"]
    assert sorted(causes(configuration)) == [
        "It depends on a secret or a file that is missing",
        "The environment variable 'HOUSE_TOKEN' is not set",
        "The included file 'guard.yaml' does not exist",
        "The included file 'old.yaml' does not exist",
        "The included file 'scripts.yaml' does not exist",
        "The included folder 'scenes' does not exist",
        "The secret 'password' is not defined",
        "The secret 'phone' is not defined",
    ]
    assert configuration.unloaded[-1].automation == "unknown_guard"


def test_a_policy_is_kept_unless_its_meaning_is_missing(load):
    configuration = load(
        """
        house_rules:
          sets: !include sets.yaml
          policies:
            - {id: kept, never: a, notify: !secret phone}
            - {id: dropped, never: a, for: !secret patience}
            - !include more.yaml
        """
    )
    assert configuration.house_rules == ({"policies": [{"id": "kept", "never": "a"}]},)
    assert len(configuration.unloaded) == 4


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("a: 1\nb: [\n", 3, "not valid YAML"),
        ("a:\n\t- b", 2, "a tab where YAML needs spaces"),
        ("a:\xa0b\nc: d", 2, "a no-break space"),
        ("a: 1\nb: !inclde c.yaml", 2, "'!inclde'"),
        ("a: !!python/object/apply:os.getcwd []", 1, "not valid YAML"),
        ("a: 1\nb: !include", 2, "!include needs a name"),
        ("a: !include configuration.yaml", 1, "ends up including itself"),
        ("a: !include_dir_list .", 1, "ends up including itself"),
        ("- a", 1, "must be a mapping"),
    ],
)
def test_unparsable_configuration(load, tmp_path, text, line, cause):
    with pytest.raises(ConfigError, match=cause) as raised:
        load(text)
    place = raised.value.location
    assert (place.file, place.line) == (str(tmp_path / "configuration.yaml"), line)


def test_a_broken_include_is_blamed_and_not_skipped(load):
    with pytest.raises(ConfigError, match=r"a\.yaml, line 2"):
        load("automation: !include a.yaml", {"a.yaml": "- id: a\n id: b"})


def test_a_broken_secrets_file_is_not_quoted(load):
    with pytest.raises(ConfigError, match=r"secrets\.yaml, line 1") as raised:
        load("a: !secret password", {"secrets.yaml": "password: !hunter2 x"})
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows(tmp_path, encoding):
    text = f"automation:\r\n  - {automation('café')}\r\n"
    (tmp_path / "configuration.yaml").write_bytes(text.encode(encoding))
    assert keys(load_folder(tmp_path)) == ["café"]


def test_a_legacy_encoding_is_named(tmp_path):
    (tmp_path / "configuration.yaml").write_bytes("a: 1\nb: 20 °C\n".encode("cp1252"))
    with pytest.raises(ConfigError, match=r"line 2: .* not UTF-8"):
        load_folder(tmp_path)


def test_wrong_folders(tmp_path):
    with pytest.raises(ConfigError, match="is not a folder"):
        load_folder(tmp_path / "nowhere")
    with pytest.raises(ConfigError, match=r"no configuration\.yaml"):
        load_folder(tmp_path)


def test_the_folder_is_left_as_it_was(tmp_path):
    write_folder(tmp_path, f"automation: {automation('a')}", core_config={})

    def snapshot():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}

    before = snapshot()
    load_folder(tmp_path)
    assert snapshot() == before
