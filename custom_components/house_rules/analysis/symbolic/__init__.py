"""Symbolic execution of rules: states, events, runs, and the queries `kinds` share."""
