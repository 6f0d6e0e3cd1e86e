"""Keeps the daily totals of a running home, and makes its report."""
