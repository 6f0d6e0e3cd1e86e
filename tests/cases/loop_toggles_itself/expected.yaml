why: "The new state arrives just after the run has ended."
findings:
  - {kind: loop, automations: [blink]}
