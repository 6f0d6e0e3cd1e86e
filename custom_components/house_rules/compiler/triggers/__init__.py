"""Translates Home Assistant's triggers."""
