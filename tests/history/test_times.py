"""Times as people and spreadsheets write them."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from custom_components.house_rules.history.sources.time_parser import TimeParser
from custom_components.house_rules.model.errors import ConfigError

PARIS = ZoneInfo("Europe/Paris")


@pytest.mark.parametrize(
    "text",
    [
        "2026-01-31T17:30:00.000Z",
        "2026-01-31 12:30:00 -0500",
        "2026-01-31 17:30 UTC",
        " 2026/1/31 18:30 ",
        "20260131T183000",
        "31.01.2026 18:30:00,0",
        "31/01/26 18:30",
        "1/31/2026, 6:30:00\u202fPM",
        "31-Jan-26 18:30",
        "January 31, 2026 at 6:30 p.m.",
        "Sat, 31 Jan 2026 17:30:00 GMT",
        "2026-01-31 18:30:00 GMT+0100",
        "31-Jan-26 6:30:00 PM CET",
        "1769880600",
        "1769880600000",
        "46053,7708333333",
    ],
)
def test_spellings(text):
    expected = datetime(2026, 1, 31, 17, 30, tzinfo=UTC)
    assert TimeParser(PARIS).timestamp(text) == expected.timestamp()


@pytest.mark.parametrize(
    "text",
    [
        *("", "soon", "31 Foo 2026", "2026-02-30", "0001-01-01", "30:00.0", "1e9"),
        *("Jan 2026", "Sat 2 2026", "18:30", "2026/1/31 18:30 CST", "1.13.2026"),
    ],
)
def test_what_is_no_time(text):
    with pytest.raises(ConfigError, match="is not a time"):
        TimeParser(PARIS).timestamp(text)


def test_a_date_that_does_not_fit_the_given_order_is_refused():
    with pytest.raises(ConfigError, match="is not a time"):
        TimeParser(PARIS, "mdy").timestamp("31/01/2026 6:30 PM")


def test_the_given_order_does_not_apply_to_a_date_that_begins_with_its_year():
    expected = datetime(2026, 1, 2, tzinfo=PARIS)
    assert TimeParser(PARIS, "dmy").timestamp("2026/1/2") == expected.timestamp()
