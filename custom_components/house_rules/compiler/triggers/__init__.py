"""Translates Home Assistant's triggers. `translate_triggers` is the entry point."""
