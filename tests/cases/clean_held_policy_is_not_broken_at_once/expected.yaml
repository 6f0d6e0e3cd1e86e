why: "The heater is off again before the hour is up."
findings: []
