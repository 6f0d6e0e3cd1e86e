why: "The hall has no window."
findings: []
