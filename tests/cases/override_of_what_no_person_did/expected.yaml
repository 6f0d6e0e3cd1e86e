why: "What an automation sets has no user."
findings:
  - {kind: override, automations: [motion, people_only]}
