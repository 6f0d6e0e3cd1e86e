"""A home as plain data: its configuration, its inventory, its errors and its YAML."""
