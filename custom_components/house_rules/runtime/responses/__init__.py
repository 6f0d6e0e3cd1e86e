"""Doing something about policies, where the user has asked for that."""
