why: "No state comes twice, and nothing stops it."
findings:
  - {kind: loop, automations: [count]}
