"""After any edits, a `Checker` says what starting afresh would, and does less."""

import os

import pytest

from custom_components.house_rules.home.check import Checker, check
from custom_components.house_rules.home.folder import load_folder
from custom_components.house_rules.home.policies import parse_policies
from tests.folders import write_folder

from .editing import Home

SEEDS = range(int(os.environ.get("HOUSE_RULES_SEEDS", "8")))


def compare(checker, folder):
    """Check a folder in both ways, and return the report."""
    home = load_folder(folder)
    rulebook = parse_policies(home.house_rules, home.inventory)
    assert not rulebook.mistakes
    policies, priorities = rulebook.policies, rulebook.priorities
    report = checker.check(home, policies, priorities)
    afresh = check(home, policies, solver="sat", priorities=priorities)
    assert report.as_dict(everything=True) == afresh.as_dict(everything=True)
    return report


@pytest.mark.parametrize("seed", SEEDS)
def test_random_edits(seed, tmp_path):
    home, checker = Home(seed), Checker("sat")
    reports = [compare(checker, home.write(tmp_path))]
    for _ in range(15):
        print(home.edit())  # noqa: T201
        reports.append(compare(checker, home.write(tmp_path)))
    assert any(report != reports[0] for report in reports)


def rooms(count, edit=("", "")):
    """Return rooms that have a policy, a trigger and a script in common."""
    return (
        "house_rules:\n  policies:\n    - id: p\n"
        "      forall: {x: {domain: light}}\n"
        "      never: x.state == 'on' and is_state('sun.sun', 'above_horizon')\n"
        "script:\n  common: {sequence: {action: siren.turn_on, entity_id: siren.all}}\n"
        "automation:\n"
        + "".join(
            f"  - id: {action}_{n}\n"
            "    triggers: {trigger: event, event_type: bell}\n"
            "    actions:\n"
            f"      - {{action: light.turn_{action}, entity_id: light.l{n}}}\n"
            "      - action: script.common\n"
            for n in range(count)
            for action in ("on", "off")
        )
    ).replace(*edit, 1)


def test_moved_lines_cost_no_work(tmp_path):
    checker = Checker("sat")
    before = compare(checker, write_folder(tmp_path, rooms(2)))
    after = compare(checker, write_folder(tmp_path, "#\n#\n" + rooms(2)))
    assert checker.memo.done == 0
    lines = [[p.line for p in r.findings[0].locations] for r in (before, after)]
    assert [line + 2 for line in lines[0]] == lines[1]


@pytest.mark.parametrize(
    "edit",
    [
        ("light.turn_off", "light.toggle"),
        ("id: on_0\n", "id: on_0\n    alias: Bright\n"),
        ("id: on_0\n", "id: on_0\n    initial_state: false\n"),
    ],
    ids=["action", "alias", "disabled"],
)
def test_the_work_for_an_edit_does_not_grow_with_the_home(tmp_path, edit):
    def work(count):
        checker = Checker("sat")
        compare(checker, write_folder(tmp_path, rooms(count)))
        compare(checker, write_folder(tmp_path, rooms(count, edit)))
        return checker.memo.done

    assert 0 < work(2) == work(5)
