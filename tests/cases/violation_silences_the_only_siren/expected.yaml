why: "No siren is left sounding while there is smoke."
findings:
  - {kind: violation, automations: [hush], policies: [alarm]}
