"""The Acknowledge and Snooze buttons on the companion app's notifications.

A button carries its message's token, and the episodes that the message told of keep
that token. So a press finds them after a restart, and never finds a later episode.
"""

from collections.abc import Collection, Iterable, Mapping
from hashlib import sha256
from typing import NamedTuple, get_args

from ...const import DOMAIN
from ..violations.answers import Kind
from ..violations.open_violations import Violation

EVENT = "mobile_app_notification_action"
_ACTIONS: dict[str, Kind] = {
    f"{DOMAIN}_{kind}".upper(): kind for kind in get_args(Kind.__value__)
}


class Press(NamedTuple):
    """A press of one of our buttons, and the open episodes that it was sent for."""

    kind: Kind
    violations: list[Violation]


def token_for(violations: Collection[Violation]) -> str:
    """Return the token of a message about some violations. With none, it is empty."""
    keys = " ".join(sorted(violation.messages.key for violation in violations))
    return keys and sha256(keys.encode()).hexdigest()[:12].upper()


def buttons(tokens: Iterable[str]) -> list[dict[str, str]]:
    """Return the buttons for the messages that have some tokens."""
    listed = " ".join(tokens)
    return [
        {"action": f"{action} {listed}", "title": kind.capitalize()}
        for action, kind in _ACTIONS.items()
    ]


def read_press(
    data: Mapping[str, object], violations: Iterable[Violation]
) -> Press | None:
    """Return the press in an event's data, or None if the button is not ours."""
    action, _, listed = str(data.get("action")).partition(" ")
    if action not in _ACTIONS:
        return None
    tokens = {*listed.split()}
    meant = [v for v in violations if not tokens.isdisjoint(v.messages.tokens)]
    return Press(_ACTIONS[action], meant)
