why: "A reading of 30 after a dropout enters both ranges."
findings:
  - {kind: race, automations: [first, second]}
