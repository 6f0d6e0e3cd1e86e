why: "Each load fits on the circuit, and the two do not."
findings:
  - {kind: joint_violation, automations: [heat, chill], policies: [circuit]}
