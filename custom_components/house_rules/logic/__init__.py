"""Formulas, their meaning, and the policies made of them."""
