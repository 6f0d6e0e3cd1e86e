"""Runs conflict analysis on a configuration, and reuses its work after an edit.

`configuration_checker` is the entry point. `stable_locations` and `tracked_inputs` make
the reuse possible. `kinds` finds the faults inside one automation or script.
`yaml_editor`, `yaml_changes`, `changed_part`, `condition_writer` and `yaml_text` write
fixes as YAML.
"""
