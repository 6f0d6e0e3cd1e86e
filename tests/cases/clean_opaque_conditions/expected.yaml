why: "Whether the two conditions can hold together is not known."
findings: []
