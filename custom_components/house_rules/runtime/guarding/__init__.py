"""Answers the guard, `house_rules.allows`, and checks how automations use it."""
