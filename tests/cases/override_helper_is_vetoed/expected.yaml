why: "The second does nothing but take the first back."
findings:
  - {kind: override, automations: [press, veto]}
