"""Watches elements change and reports the episodes in which policies are broken."""
