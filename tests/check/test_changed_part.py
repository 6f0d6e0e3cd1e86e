"""The one block that a fix has for each automation, and its name in words."""

import pytest
import yaml

from custom_components.house_rules.check.changed_part import changed_part
from custom_components.house_rules.check.yaml_text import as_text

A, B = "{action: a.a}", "{action: b.b}"
SUN = "{condition: sun}"


@pytest.mark.parametrize(
    ("old", "new", "instruction", "block"),
    [
        (
            f"actions: [{A}, {A}]",
            f"actions: [{A}, {B}]",
            "Replace the second action (a.a) with this",
            B,
        ),
        (
            f"action: {A}",
            f"action: [{B}, {A}]",
            "Add this action before the action (a.a)",
            B,
        ),
        (
            f"actions: [{A}, {B}]",
            f"actions: [{B}]",
            "Delete the first action (a.a)",
            "",
        ),
        (
            f"actions: {A}",
            f"{{actions: {A}, conditions: [{SUN}]}}",
            "Add this condition",
            SUN,
        ),
        (
            "conditions: '{{ a }}'",
            "conditions: '{{ b }}'",
            "Replace the condition (template) with this",
            "{condition: template, value_template: '{{ b }}'}",
        ),
        (
            f"actions: {{alias: X, if: {SUN}, else: {A}}}",
            f"actions: {{alias: X, if: {SUN}, else: {B}}}",
            "Replace the action (a.a) under “else” in the action (“X”) with this",
            B,
        ),
        (
            f"actions: {{repeat: {{count: 2, sequence: [{A}]}}}}",
            f"actions: {{repeat: {{count: 2, sequence: [{A}, {B}]}}}}",
            "Add this action after the action (a.a) in the action (repeat)",
            B,
        ),
        (
            "actions: {choose: [{alias: a}]}",
            "actions: {choose: [{alias: b}]}",
            "Replace the action (choose) with this",
            "choose: [{alias: b}]",
        ),
        ("variables: {a: 1, b: 2}", "variables: {b: 2, a: 1}", None, None),
        (f"actions: [{A}, {A}]", f"actions: [{B}, {B}]", None, None),
    ],
)
def test_the_smallest_part(old, new, instruction, block):
    part = changed_part(yaml.safe_load(old), yaml.safe_load(new), "automation")

    assert part.instruction == (instruction or "Replace the whole automation with this")
    assert part.new == yaml.safe_load(block if instruction else new)


@pytest.mark.parametrize("text", ["06:00:00", "00:05", "08", "1e3", "0o7", "y", "N"])
def test_text_that_the_editor_would_take_for_something_else_is_quoted(text):
    assert as_text({"a": text, "b": 8}) == f"a: '{text}'\nb: 8\n"
