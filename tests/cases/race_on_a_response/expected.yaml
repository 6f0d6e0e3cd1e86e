why: "Whether the server is up is as open as the data of an event."
findings:
  - {kind: race, automations: [report, dark]}
