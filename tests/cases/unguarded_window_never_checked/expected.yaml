why: "A person may have opened the window."
findings:
  - {kind: unguarded, automations: [hot, noon], policies: [airing]}
