"""The policy language: from `house_rules:` blocks to policies, or to mistakes."""

from .policy_config import PolicyConfig, parse_policies

__all__ = ["PolicyConfig", "parse_policies"]
