why: "A device action and a device target reach the same lamp."
findings:
  - {kind: race, automations: [first, second]}
