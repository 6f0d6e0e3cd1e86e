"""Runs conflict analysis on a configuration, and reuses its work after an edit.

`configuration_checker` is the entry point. `stable_locations` and `tracked_inputs` make
the reuse possible. `kinds` finds the faults inside one automation or script.
`yaml_editor`, `yaml_changes` and `condition_writer` write fixes as YAML.
"""
