why: "The heater is off again before the run ends or waits."
findings: []
