why: "The hall light is not upstairs."
findings: []
