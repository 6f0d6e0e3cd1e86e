why: "Without registries, the lamp may be in the excluded area."
findings: []
