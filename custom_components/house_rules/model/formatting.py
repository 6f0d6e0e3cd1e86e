"""Formats names and times for messages and events."""

from homeassistant.util import dt as dt_util


def quoted(name: str) -> str:
    """Return the name of an automation or a policy, in quotes as findings have it."""
    return f"“{name}”"


def moment(timestamp: float) -> str:
    """Return a local time and date."""
    local = dt_util.as_local(dt_util.utc_from_timestamp(timestamp))
    return f"{local:%H:%M on %Y-%m-%d}"


def format_time(timestamp: float, now: float) -> str:
    """Return a local time, with its date unless that is the same as `now`'s."""
    local, today = (
        dt_util.as_local(dt_util.utc_from_timestamp(t)) for t in (timestamp, now)
    )
    return f"{local:%H:%M}" if local.date() == today.date() else moment(timestamp)


def iso(timestamp: float) -> str:
    """Return a time in ISO format and UTC, as events and attributes give it."""
    return dt_util.utc_from_timestamp(timestamp).isoformat()
