why: "The heater is still on at noon."
findings:
  - {kind: joint_violation, automations: [heat, chill], policies: [not_both]}
