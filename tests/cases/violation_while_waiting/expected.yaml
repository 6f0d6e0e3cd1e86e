why: "Both are on during the delay."
findings:
  - {kind: violation, automations: [swap], policies: [not_both]}
