"""What each action does to entities.

`action_effects` looks that up in the tables of `entity_actions` and
`integration_actions`, which are written with the functions of `terms`.
"""
