why: "Whichever mode it comes on in, that is not off."
findings:
  - {kind: race, automations: [first, second]}
