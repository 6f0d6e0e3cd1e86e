why: "Each fires the event that the other waits for."
findings:
  - {kind: loop, automations: [ping, pong]}
