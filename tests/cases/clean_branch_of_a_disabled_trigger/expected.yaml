why: "The user switched that trigger off."
findings: []
