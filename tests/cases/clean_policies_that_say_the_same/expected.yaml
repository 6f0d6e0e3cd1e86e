why: "Each policy only rules out the other applying."
findings: []
