why: "At one on Saturday morning, the window that names Saturday is open."
findings:
  - {kind: race, automations: [first, second]}
