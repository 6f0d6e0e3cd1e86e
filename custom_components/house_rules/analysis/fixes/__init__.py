"""Proposes edits to automations, and keeps those that remove a finding."""
