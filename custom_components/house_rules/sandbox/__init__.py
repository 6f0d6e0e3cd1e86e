"""Runs a home's automations on a throwaway Home Assistant core, in another process.

`sandbox_process.Sandbox` runs a job, which is an async function, in that process. A job
opens a `simulated_home.SimulatedHome`, acts on it, and reads its `timeline`.
`confirm` has the job that replays a finding.
"""
