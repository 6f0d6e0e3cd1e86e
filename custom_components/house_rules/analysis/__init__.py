"""Finds the conflicts among rules and policies before they happen."""
