why: "A scene is applied only after every listener has had its turn, so both find the lamp off."
findings:
  - kind: race
    automations: [welcome, quiet]
