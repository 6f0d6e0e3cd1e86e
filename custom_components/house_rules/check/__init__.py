"""Runs conflict analysis on a configuration, and reuses its work after an edit.

`configuration_checker` is the entry point. `stable_locations` and `tracked_inputs` make
the reuse possible. `yaml_editor` and `condition_writer` write fixes as YAML.
"""
