why: "Neither of the commands to switch off can run."
findings: []
