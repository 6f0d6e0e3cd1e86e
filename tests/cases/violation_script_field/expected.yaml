why: "The script passes its field on to the thermostat."
findings:
  - {kind: violation, automations: [boost], policies: [ceiling]}
