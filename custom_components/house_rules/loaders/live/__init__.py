"""Reads the configuration and the registries of a running Home Assistant."""
