"""Reads a configuration folder without starting Home Assistant.

Nothing here writes a file, opens the network or imports an integration.
"""
