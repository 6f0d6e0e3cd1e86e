why: "The automation that starts the loop off is not overridden."
findings:
  - {kind: loop, automations: [one, two, three]}
