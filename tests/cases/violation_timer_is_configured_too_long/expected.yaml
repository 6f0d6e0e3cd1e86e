why: "The timer ends the overlap eight minutes too late."
findings:
  - {kind: violation, automations: [both], policies: [not_both]}
