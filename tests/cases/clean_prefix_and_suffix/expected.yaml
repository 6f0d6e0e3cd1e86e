why: "One name can have both."
findings: []
