why: "The run is still waiting when its own change arrives."
findings: []
