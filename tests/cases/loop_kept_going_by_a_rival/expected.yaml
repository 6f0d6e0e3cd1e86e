why: "Alone, `insist` changes nothing. After `undo`, it switches the lamp on and so triggers both again."
findings:
  - kind: loop
    automations: [insist]
  - kind: race
    automations: [undo, insist]
