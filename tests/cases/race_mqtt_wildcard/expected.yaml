why: "The wildcard also takes the message that the other waits for."
findings:
  - {kind: race, automations: [any_remote, hall_remote]}
