why: "After is inclusive and before is exclusive."
findings: []
