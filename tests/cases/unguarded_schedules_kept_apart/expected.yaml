why: "Each is off again before the other starts, so only a person can bring them together."
findings:
  - {kind: unguarded, automations: [heat, chill], policies: [not_both]}
