why: "Whatever is above 30 is above 20."
findings:
  - {kind: dead_rule, automations: [fan]}
