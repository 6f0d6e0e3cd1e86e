"""The policy language: from `house_rules:` blocks to policies, or to mistakes."""

from .rulebook import Rulebook, parse_policies

__all__ = ["Rulebook", "parse_policies"]
