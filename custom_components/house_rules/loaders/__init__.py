"""Reads a configuration, from a folder or from a running Home Assistant."""
