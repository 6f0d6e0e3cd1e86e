"""YAML as people save it, and YAML that is too much to read."""

import pytest

from custom_components.house_rules.cli import main
from custom_components.house_rules.loaders.folder import yaml_files
from custom_components.house_rules.loaders.folder.folder_configuration import (
    load_folder,
)
from custom_components.house_rules.model.errors import ConfigError
from tests.folders import write_folder

BLOCK = "house_rules:\n  policies:\n    - id: café\n"


def chain(first, link, count):
    """Return anchors, of which each is made of the one before."""
    links = (f"a{n + 1}: &a{n + 1} {link.replace('*', f'*a{n}')}" for n in range(count))
    return "\n".join([f"a0: &a0 {first}", *links])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_encodings_and_line_ends(tmp_path, encoding, newline):
    (tmp_path / "configuration.yaml").write_text(BLOCK, encoding, newline=newline)
    assert load_folder(tmp_path).house_rules == ({"policies": [{"id": "café"}]},)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (chain("[x]", "[*, *, *, *, *, *, *, *, *, *]", 30), 7, "2,000,000 values"),
        (
            chain(str(dict.fromkeys(range(9999))), f"{{<<: [{'*, ' * 999}]}}", 1),
            1,
            "2,000,000",
        ),
        (chain("[x]", "[*]", 2000), 99, "more than 100 deep"),
        ("a: 1\nb: &b [*b]", 2, "alias of itself"),
        ("a: 1\nb: " + "[" * 200_000, 2, "more than 100 deep"),
        ("a: 1\nb: 2026-13-45", 2, "month must be in 1..12"),
        ("a: 1\nb: !!bool maybe", 2, "maybe"),
        ("a: 1\nb: {{ c }} d", 2, "a template that needs quotes"),
        ("a: 1\nb: “c: d”", 2, "a curly quote"),
    ],
    ids=range(9),
)
def test_refusals_name_their_line(load, text, line, cause):
    with pytest.raises(ConfigError, match=cause) as raised:
        load(text)
    assert raised.value.location.line == line


def test_merges_do_not_multiply(load):
    merges = chain("{grace: 1}", "{<<: [*, *]}", 60)
    loaded = load(merges + "\nhouse_rules: {<<: [*a60, {grace: 2}, *a60]}")
    assert loaded.house_rules == ({"grace": 1},)


def test_a_file_that_is_too_large_is_not_read(tmp_path):
    with (tmp_path / "configuration.yaml").open("wb") as file:
        file.truncate(51_000_000)
    with pytest.raises(ConfigError, match="past 50 MB"):
        load_folder(tmp_path)


@pytest.mark.parametrize(
    ("levels", "width", "cause"), [(30, 1, "20 deep"), (10, 10, "files are included")]
)
def test_includes_cannot_multiply(load, monkeypatch, levels, width, cause):
    monkeypatch.setattr(yaml_files, "MOST_FILES", 500)
    parts = {f"{n}.yaml": f"- !include {n + 1}.yaml\n" * width for n in range(levels)}
    with pytest.raises(ConfigError, match=cause):
        load("a: !include 0.yaml", parts | {f"{levels}.yaml": "end"})


@pytest.mark.parametrize(("step", "width"), [(0, 1), (1, 1), (1, 10)])
def test_scripts_that_recurse_or_multiply_are_followed_only_so_far(
    tmp_path, capsys, step, width
):
    call = "{{action: script.s{next}, data: {{n: '{{{{ n | default(0) + 1 }}}}'}}}}, "
    calls = (
        "  s{}: {{mode: parallel, sequence: [{{delay: 1}}, " + call * width + "]}}\n"
    )
    scripts = "".join(calls.format(n, next=n + step) for n in range(200))
    automation = (
        "{id: a, triggers: {trigger: time, at: '01:00'}, actions: {action: script.s0}}"
    )
    scripts += "  s200: {sequence: []}\n"
    write_folder(tmp_path, f"automation: {automation}\nscript:\n{scripts}")
    assert main(["check", str(tmp_path), "--all"]) == 0
    assert ("too many steps" if step else "itself") in capsys.readouterr().out


@pytest.mark.parametrize(
    ("written", "warned"), [("10:00", 1), ("'10:00'", 0), ("1:00:00", 0), ("600", 0)]
)
def test_a_duration_in_base_sixty_is_pointed_out(tmp_path, capsys, written, warned):
    write_folder(tmp_path, f"house_rules:\n  grace: {written}\n")
    assert main(["check", str(tmp_path)]) == 0
    warning = "configuration.yaml:2: warning: YAML reads 10:00 as minutes and seconds"
    assert capsys.readouterr().err.count(warning) == warned
