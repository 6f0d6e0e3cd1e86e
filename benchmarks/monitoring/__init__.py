"""Benchmarks of the monitor alone. They need neither Home Assistant nor Python 3.14."""

import sys

import house_rules

# Stands in for the integration's `__init__`, which would import Home Assistant.
sys.modules.setdefault("custom_components.house_rules", house_rules)
