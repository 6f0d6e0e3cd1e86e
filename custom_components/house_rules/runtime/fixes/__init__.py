"""Applies fixes through Home Assistant's own editing, and undoes them."""
