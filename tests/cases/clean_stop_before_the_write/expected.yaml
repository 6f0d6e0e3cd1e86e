why: "The stop ends the whole run."
findings: []
