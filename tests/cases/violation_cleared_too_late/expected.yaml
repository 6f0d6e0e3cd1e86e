why: "The other automation takes longer than the policy allows."
findings:
  - {kind: violation, automations: [both], policies: [not_both]}
