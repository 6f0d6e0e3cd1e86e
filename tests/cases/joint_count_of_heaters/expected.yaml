why: "Any two of the three heaters are one too many, all for the same reason."
findings:
  - {kind: joint_violation, automations: [attic, den], policies: [one_heater]}
