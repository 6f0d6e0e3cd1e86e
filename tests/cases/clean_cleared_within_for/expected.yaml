why: "The automation itself clears it in time."
findings: []
