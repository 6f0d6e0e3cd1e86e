"""The command `house-rules replay`."""
