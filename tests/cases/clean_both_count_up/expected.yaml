why: "The order of two increments does not matter."
findings: []
