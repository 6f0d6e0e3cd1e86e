why: "The member turns the group on, and the group is then turned off."
findings:
  - {kind: override, automations: [first, second]}
