why: "Whatever is in the area, both automations reach it."
findings:
  - {kind: race, automations: [first, second]}
