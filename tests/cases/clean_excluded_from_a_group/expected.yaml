why: "An old-style group stands for its members, less the excluded one."
findings: []
