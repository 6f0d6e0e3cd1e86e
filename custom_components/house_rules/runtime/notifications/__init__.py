"""Tells the user of violations: repairs, notifications and messages."""
