"""Reads a configuration, from a folder (`folder`) or a running home (`live`).

`secrets` works out which values of a running home must never be shown.
"""
