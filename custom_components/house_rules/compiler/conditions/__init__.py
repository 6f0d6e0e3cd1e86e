"""Translates Home Assistant's conditions into formulas."""
