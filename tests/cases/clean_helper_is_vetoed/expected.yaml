why: "The second moves the helper on from the value that triggers it, and that value stands while the window is shut."
findings: []
