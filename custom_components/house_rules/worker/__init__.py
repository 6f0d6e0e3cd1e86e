"""A child process for work that would hold the GIL or could crash."""
