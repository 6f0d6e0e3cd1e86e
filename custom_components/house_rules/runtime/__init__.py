"""House Rules at work in a running Home Assistant. The platforms only show it."""
