"""Recorded states, and the replay of policies over them."""
