why: "No trigger has that id."
findings:
  - {kind: dead_rule, automations: [porch]}
