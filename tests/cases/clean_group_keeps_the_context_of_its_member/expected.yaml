why: "A group that an automation switches on has no user either."
findings: []
