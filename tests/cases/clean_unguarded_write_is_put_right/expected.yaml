why: "The second automation stops the cooling a minute later."
findings: []
