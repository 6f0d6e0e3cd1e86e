"""Recorded states (`sources`), and the replay of policies over them (`replay`)."""
