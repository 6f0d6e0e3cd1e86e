why: "The tracker may have changed a moment ago."
findings: []
