why: "The pattern includes 07:30, and switches the light on again at 07:45 whichever runs last."
findings: []
