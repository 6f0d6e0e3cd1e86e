why: "The lamp is in the study, which is excluded."
findings: []
