"""Runs a home's automations on a throwaway Home Assistant core, in another process.

`process.Sandbox` is the way in. A job, over there, opens a `stage.Stage`.
"""
