why: "The caller goes on while the script waits."
findings:
  - {kind: race, automations: [first, second]}
