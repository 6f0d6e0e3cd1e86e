why: "The first condition also holds in the small hours."
findings:
  - {kind: race, automations: [first, second]}
