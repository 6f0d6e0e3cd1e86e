why: "The loop reaches the porch light through a variable."
findings:
  - {kind: race, automations: [first, second]}
