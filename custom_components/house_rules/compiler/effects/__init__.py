"""What each action does to entities.

`action_effects` looks that up in the tables of `entity_actions` and
`integration_actions`, and `scene_effects` does the same for scenes. The tables are
written with the functions of `terms`. `analysis_home` has what no action changes.
"""
