"""Finds who changed what in a running home, and detects conflicts as they happen.

`observer` is the entry point. `actors` and `commands` record who called what, `blame`
and `causes` explain a violation, `patterns` and `pattern_detector` detect conflicts,
and `live_findings` and `sightings` report them.
"""
