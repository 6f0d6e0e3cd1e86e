why: "The trigger implies the open window."
findings:
  - {kind: violation, automations: [cool], policies: [airing]}
