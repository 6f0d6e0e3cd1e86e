"""The dispatcher signals that tell entities and the panel to update."""

from ..const import DOMAIN

POLICY_CONFIG = f"{DOMAIN}_policy_config"
VIOLATIONS = f"{DOMAIN}_violations"
CONFLICTS = f"{DOMAIN}_conflicts"


def policy(policy_id: str) -> str:
    """Return the signal for one policy."""
    return f"{DOMAIN}_policy_{policy_id}"
