why: "Any two can be kept, and other kinds leave all three out."
findings:
  - {kind: policy_contradiction, automations: [], policies: [either, no_heat, no_chill]}
