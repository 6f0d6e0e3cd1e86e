"""Flattens an automation's actions into guarded steps.

`blocks` walks the control flow, and hands single steps to `service_calls` and `waits`.
They all add to a `StepCollector`.
"""
