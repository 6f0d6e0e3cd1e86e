"""Parses `house_rules:` blocks into policies, settings and a list of mistakes.

`policy_config` reads the blocks, `parse_policy` one policy, `forms` its formulas and
`sets` its sets. `starters` has the ready-made policies. Most of the other modules each
check for one kind of mistake.
"""
