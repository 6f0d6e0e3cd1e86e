why: "Switching the light on sets off the default level."
findings:
  - {kind: override, automations: [film, level]}
