why: "The delay ends after 23:00."
findings:
  - {kind: violation, automations: [late], policies: [locked_at_night]}
