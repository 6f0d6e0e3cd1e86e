why: "The group is off only if the window is."
findings: []
