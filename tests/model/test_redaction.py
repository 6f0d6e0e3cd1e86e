import pytest

from custom_components.house_rules.model.redaction import Redactor


@pytest.mark.parametrize(
    ("secret", "text", "shown"),
    [
        ("hunter2", "set to 'hunter2'.", "set to '!secret s'."),
        ("Ann's phone", "automation.ann_s_phone", "automation.!secret s"),
        ("it's a b", "'it''s a\n  b'", "'!secret s'"),
        ("p$ss(1)!", "is p$ss(1)!", "is !secret s"),
        ("1234", "above 1234.0, not 12345", "above !secret s, not 12345"),
        ("home", "homeassistant", "homeassistant"),
        ("0451", "sets it to 451", "sets it to !secret s"),
        ("12", "line 12, at 12:30: not 12", "line 12, at 12:30: not !secret s"),
        ("secret", "secret or !secret s", "!secret s or !secret s"),
        ("a.b, c.d", "is c.d", "is !secret s"),
        ("a.bb", "No 'a.bb'. Did you mean 'a.b'?", "No '!secret s'."),
        ("on", "it is on", "it is on"),
    ],
)
def test_text(secret, text, shown):
    assert Redactor({secret: "s"}).text(text) == shown


def test_a_report_loses_values_but_keeps_lines_and_counts():
    def report(value):
        finding = {
            "locations": [{"file": "7.yaml", "line": 7}],
            "witness": {"start": {"sensor.a": {"state": value}}},
        }
        return {"findings": [finding], "coverage": {"automations": 7}}

    assert Redactor({"7": "s"}).report(report(7)) == report("!secret s")


@pytest.mark.parametrize(
    ("yaml", "is_told"), [("to: 'Anna'\n", False), ("message: Hello Anna\n", True)]
)
def test_a_fix_says_when_a_secret_cannot_be_pasted_as_a_tag(yaml, is_told):
    fix = Redactor({"Anna": "who"}).report({"description": "Do it.", "yaml": yaml})

    assert ("put your own value back" in fix["description"]) == is_told
