why: "After sunset alone is false in the small hours."
findings: []
