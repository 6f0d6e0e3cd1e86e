"""The command `house-rules check`, with its baseline and its output formats."""
