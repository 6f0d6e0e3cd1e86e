why: "The hall light has the label."
findings:
  - {kind: race, automations: [first, second]}
