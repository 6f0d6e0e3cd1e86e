why: "The first turns the light on, which is what the second checks for."
findings:
  - {kind: race, automations: [first, second]}
