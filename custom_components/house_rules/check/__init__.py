"""Runs conflict analysis on a configuration, and reuses its work after an edit."""
