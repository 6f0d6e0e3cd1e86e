why: "What an automation sets has no user."
findings: []
