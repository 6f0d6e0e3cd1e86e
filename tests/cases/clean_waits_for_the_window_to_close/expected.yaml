why: "The wait ends only when the window is shut."
findings: []
