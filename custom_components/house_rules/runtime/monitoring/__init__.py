"""Runs the monitor on the live states, and reconfigures it when policies change."""
