why: "There can be smoke at night."
findings:
  - {kind: policy_contradiction, automations: [], policies: [escape, locked_at_night]}
