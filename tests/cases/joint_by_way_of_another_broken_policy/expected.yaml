why: "Only the start has to keep every policy. Between the two runs, the first policy is broken."
findings:
  - kind: violation
    automations: [light_up]
    policies: [dark_while_airing]
  - kind: joint_violation
    automations: [light_up, stop_airing]
    policies: [air_while_lit]
