"""Translates Home Assistant's conditions into formulas.

`translate_conditions` is the entry point. Triggers share the tests of single entities
and the table of purpose-specific triggers and conditions, such as `door.is_open`.
"""
