"""Macros, and the files in `custom_templates` from which they are imported."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from jinja2 import TemplateSyntaxError, nodes

from .interpreter import Variable
from .symbols import Untranslatable
from .vocabulary import ENVIRONMENT

#: The most characters in a file that is imported.
LONGEST_MODULE = 400_000


@dataclass(frozen=True, slots=True, eq=False)
class Macro:
    """A macro's definition, and the file that it was imported from, if any."""

    definition: nodes.Macro
    module: Module | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Module:
    """What an imported file defines."""

    variables: dict[str, Variable]
    macros: dict[str, Macro]


@lru_cache(maxsize=32)
def parse_module(source: str) -> nodes.Template:
    """Return the tree of an imported file."""
    if len(source) <= LONGEST_MODULE:
        with suppress(TemplateSyntaxError, ValueError):
            return ENVIRONMENT.parse(source)
    raise Untranslatable


def called_name(node: nodes.Node) -> str | None:
    """Return the name by which a macro is called: `name`, or `module.name`."""
    match node:
        case nodes.Name(name=name):
            return name
        case nodes.Getattr(node=nodes.Name(name=module), attr=name):
            return f"{module}.{name}"
    return None
