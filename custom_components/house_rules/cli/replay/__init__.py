"""The command `house-rules replay`, with its inputs and its text output."""
