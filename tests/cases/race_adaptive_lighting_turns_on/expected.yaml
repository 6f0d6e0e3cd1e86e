why: "Adaptive Lighting is told to turn on the light that the other turns off."
findings:
  - {kind: race, automations: [adapt, dark]}
