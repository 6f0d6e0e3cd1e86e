"""`house-rules report`."""
