"""What a live home and the sandbox share: from states and calls to the monitor."""
