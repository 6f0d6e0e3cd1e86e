"""The integration's files in `.storage`, and the schemas that they share."""
