"""Findings, and the words for them."""
