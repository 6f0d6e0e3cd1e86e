why: "Only a reading of 30 after a dropout enters both ranges."
findings: []
