why: "Turning the lamp on fires the trigger that turns it off."
findings:
  - {kind: override, automations: [first, second]}
