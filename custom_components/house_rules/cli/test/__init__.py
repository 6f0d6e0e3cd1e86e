"""The command `house-rules test`."""
