why: "The delays only slow it down."
findings:
  - {kind: loop, automations: [first, second]}
