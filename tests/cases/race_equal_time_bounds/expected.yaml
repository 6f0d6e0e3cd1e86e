why: "Equal bounds are always true."
findings:
  - {kind: race, automations: [first, second]}
