why: "The group is also off while just one window is open."
findings:
  - {kind: unguarded, automations: [hot], policies: [airing]}
