policy_broken: &policy
  fields:
    policy:
      example: binary_sensor.house_rules_window_vs_cooling
      selector:
        entity:
          filter:
            integration: house_rules
            domain: binary_sensor
            device_class: problem
          multiple: true
    severity:
      selector:
        select:
          multiple: true
          translation_key: severity
          options: [info, warning, critical]

policy_restored: *policy

conflict_found:
  fields:
    kind:
      selector:
        select:
          multiple: true
          translation_key: kind
          options:
            - policy_contradiction
            - violation
            - joint_violation
            - loop
            - race
            - override
            - dead_rule
            - unguarded
            - stale_write
            - unenforced
            - not_loaded
            - missing_reference
            - template_error
            - bad_action
            - never_ends
            - dropped_run
            - fragile
            - fight
            - runaway
            - manual_override
            - no_effect
