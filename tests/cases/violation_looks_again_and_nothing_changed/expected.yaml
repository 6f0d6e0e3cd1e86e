why: "The run looks at the heater again, so it may have changed. If it has not, the run has set both."
findings:
  - kind: violation
    automations: [bathroom]
    policies: [no_heating_while_airing]
