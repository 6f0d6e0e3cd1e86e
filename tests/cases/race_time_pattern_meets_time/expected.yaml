why: "The pattern includes 07:30."
findings:
  - {kind: race, automations: [first, second]}
