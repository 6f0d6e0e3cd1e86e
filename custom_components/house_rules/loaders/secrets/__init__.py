"""Finds out which values of a running Home Assistant are secrets."""
