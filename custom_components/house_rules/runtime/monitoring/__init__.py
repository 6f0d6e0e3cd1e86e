"""Runs the monitor on the live states, and keeps it on the present policies."""
