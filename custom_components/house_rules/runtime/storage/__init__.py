"""Files in `.storage`."""
