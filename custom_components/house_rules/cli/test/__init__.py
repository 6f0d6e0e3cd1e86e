"""The command `house-rules test`, with its cache of passes and its output formats."""
