why: "It fires its own event to come back in half an hour."
findings: []
