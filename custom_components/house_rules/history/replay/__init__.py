"""Runs policies over a history, to find when they would have been broken."""
