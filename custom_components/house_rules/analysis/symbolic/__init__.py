"""Runs rules on symbolic states, for the kinds of finding to ask about."""
