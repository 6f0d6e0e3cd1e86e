why: "It listens to a wildcard that covers the topic it publishes on."
findings:
  - {kind: loop, automations: [echo]}
