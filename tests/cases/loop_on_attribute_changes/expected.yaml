why: "A bare state trigger also fires when only the brightness changes."
findings:
  - {kind: loop, automations: [first, second]}
