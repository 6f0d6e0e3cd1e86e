"""Turns what Home Assistant knows into formulas, rules and changes."""
