why: "The lamp is in the study through its device."
findings:
  - {kind: race, automations: [first, second]}
