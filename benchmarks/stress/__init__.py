"""A million changes in Home Assistant core, while policies keep being reloaded.

python -m benchmarks.stress
"""
