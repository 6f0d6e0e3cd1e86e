why: "Any two of the three heaters are one too many."
findings:
  - {kind: joint_violation, automations: [attic, den], policies: [one_heater]}
  - {kind: joint_violation, automations: [attic, shed], policies: [one_heater]}
  - {kind: joint_violation, automations: [den, shed], policies: [one_heater]}
