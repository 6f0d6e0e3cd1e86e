why: "The timer ends the overlap in time."
findings: []
