why: "The condition ends the cycle."
findings: []
