"""Keeps Home Assistant's Repairs up to date."""
