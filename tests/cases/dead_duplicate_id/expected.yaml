why: "Home Assistant drops the second, so they do not race."
findings:
  - {kind: dead_rule, automations: [porch]}
