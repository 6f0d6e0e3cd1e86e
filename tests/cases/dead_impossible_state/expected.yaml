why: "A binary sensor is on or off."
findings:
  - {kind: dead_rule, automations: [porch]}
