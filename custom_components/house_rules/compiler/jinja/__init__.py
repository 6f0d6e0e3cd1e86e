"""Translates Home Assistant's Jinja templates into formulas.

Everything here reads YAML as the user wrote it, and needs no running instance.
Templates are interpreted symbolically, never run: `templates` is the entry point, and
`symbols` has the values. The smallest expression that cannot be translated becomes an
`Opaque` node.

There are two dialects. In an automation a formula has Home Assistant's exact
meaning, and unknown means that it raises an error. In a policy, unknown means that
the home has no value for it, as when a sensor is unavailable.
"""
