"""House Rules: say what must always or never be so, and hear when it is not."""
