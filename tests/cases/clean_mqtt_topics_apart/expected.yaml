why: "No message is on two of these topics."
findings: []
