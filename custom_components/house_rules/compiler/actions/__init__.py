"""Flattens an automation's actions into guarded steps."""
