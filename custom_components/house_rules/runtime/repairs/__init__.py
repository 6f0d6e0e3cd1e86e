"""Keeps Home Assistant's Repairs up to date, and reports mistakes in policies."""
