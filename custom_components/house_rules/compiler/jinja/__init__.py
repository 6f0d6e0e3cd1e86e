"""Turns Home Assistant's templates and conditions into formulas.

Everything here reads YAML as the user wrote it, and needs no running instance.
Templates are interpreted over `symbols`, never run. What is not understood becomes
an `Opaque` node that is as small as it can be.

There are two dialects. In an automation a formula has Home Assistant's exact
meaning, and unknown means that it raises an error. In a policy, unknown means that
the home does not say.
"""

from .scope import Scope
from .symbols import StateOf, lower
from .templates import translate_data, translate_test, translate_value

__all__ = [
    "Scope",
    "StateOf",
    "lower",
    "translate_data",
    "translate_test",
    "translate_value",
]
