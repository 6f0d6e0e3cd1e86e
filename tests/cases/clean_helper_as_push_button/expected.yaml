why: "The helper resets itself."
findings: []
