"""The faults inside one automation, script or intent script, found in its YAML.

Each kind is a module whose `find(routine, home)` yields a `slip.Slip` for each fault.
`outline` walks a routine, `home` tells of the rest of the home, and `search` runs the
kinds, verifies their edits and makes findings of the slips.
"""
