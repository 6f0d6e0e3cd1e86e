"""The policy language: from `house_rules:` blocks to policies, or to mistakes."""

from .policy_config import Rulebook, parse_policies

__all__ = ["Rulebook", "parse_policies"]
