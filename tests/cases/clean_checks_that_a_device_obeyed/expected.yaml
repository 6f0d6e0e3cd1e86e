why: "A real lock may jam."
findings: []
