why: "The failed condition leaves the steps after the if to run."
findings:
  - {kind: violation, automations: [hot], policies: [airing]}
