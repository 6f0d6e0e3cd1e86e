why: "It cannot have been on for five minutes at the moment that it comes on."
findings:
  - {kind: dead_rule, automations: [porch]}
