why: "One arrival opens the window and starts the cooling."
findings:
  - {kind: joint_violation, automations: [air, cool], policies: [airing]}
