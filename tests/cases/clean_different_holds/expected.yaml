why: "The two triggers fire minutes apart."
findings: []
