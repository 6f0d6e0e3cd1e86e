why: "One is switched off whenever the other is switched on."
findings: []
