why: "The options come round again."
findings:
  - {kind: loop, automations: [next]}
