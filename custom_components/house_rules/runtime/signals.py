"""The dispatcher signals by which entities hear that they may have changed."""

from ..const import DOMAIN

POLICY_CONFIG = f"{DOMAIN}_rulebook"
VIOLATIONS = f"{DOMAIN}_violations"
CONFLICTS = f"{DOMAIN}_conflicts"


def policy(policy_id: str) -> str:
    """Return the signal for one policy."""
    return f"{DOMAIN}_policy_{policy_id}"
