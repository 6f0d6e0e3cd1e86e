why: "A light group is one entity, which switches all its members."
findings:
  - {kind: race, automations: [first, second]}
