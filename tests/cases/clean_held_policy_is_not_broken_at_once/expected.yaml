why: "The heater has only just come on."
findings: []
