"""Names that several parts of the integration share."""

from typing import Final

DOMAIN: Final = "house_rules"
NAME: Final = "House Rules"
#: The panel's address. It has no hyphen, so no dashboard can have it.
PANEL_URL: Final = f"/{DOMAIN}"

EVENT_VIOLATION: Final = "house_rules_violation"
EVENT_CONFLICT: Final = "house_rules_conflict"

#: Seconds after Home Assistant has started in which devices are still connecting.
STARTUP_PATIENCE: Final = 60.0

#: The options that each switch one way of telling the user on or off.
CONF_REPAIRS: Final = "repairs"
CONF_PERSISTENT_NOTIFICATIONS: Final = "persistent_notifications"
CONF_NOTIFY: Final = "notify"
CONF_CONFLICT_REPAIRS: Final = "conflict_repairs"
CHANNELS: Final = (
    CONF_REPAIRS,
    CONF_PERSISTENT_NOTIFICATIONS,
    CONF_NOTIFY,
    CONF_CONFLICT_REPAIRS,
)

CONF_STARTERS: Final = "starters"
#: The option with the ids of the users who have access, though they are not admins.
CONF_USERS: Final = "users"
CONF_IGNORED_KINDS: Final = "ignored_kinds"
CONF_IGNORED_AUTOMATIONS: Final = "ignored_automations"
CONF_IGNORED_LABELS: Final = "ignored_labels"
