why: "The delay is in the other branch."
findings:
  - {kind: race, automations: [first, second]}
