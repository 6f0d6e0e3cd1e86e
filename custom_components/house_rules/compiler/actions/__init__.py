"""Flattens an automation's actions into guarded steps.

`blocks` walks the control flow, and hands single steps to `service_calls` and `waits`.
`service_calls` leaves templated names to `alternatives`, scripts to `subroutines`, and
created scenes to `snapshots`. They all add to a `StepCollector`.
"""
