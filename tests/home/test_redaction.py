import pytest

from custom_components.house_rules.home.redaction import Redactor


@pytest.mark.parametrize(
    ("secret", "text", "shown"),
    [
        ("hunter2", "set to 'hunter2'.", "set to '!secret s'."),
        ("Ann's phone", "automation.ann_s_phone", "automation.!secret s"),
        ("it's a b", "'it''s a\n  b'", "'!secret s'"),
        ("p$ss(1)!", "is p$ss(1)!", "is !secret s"),
        ("1234", "above 1234.0, not 12345", "above !secret s, not 12345"),
        ("home", "homeassistant", "homeassistant"),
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
