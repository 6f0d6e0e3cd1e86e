"""The command `house-rules check`."""
