why: "An or with nothing in it fails."
findings:
  - {kind: dead_rule, automations: [porch]}
