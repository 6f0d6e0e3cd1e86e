"""Runs a policy's responses: `on_violation`, `on_restore` and `resolve`."""
