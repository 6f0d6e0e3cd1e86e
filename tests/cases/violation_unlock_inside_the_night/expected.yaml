why: "Half past five is still night."
findings:
  - {kind: violation, automations: [early], policies: [locked_at_night]}
