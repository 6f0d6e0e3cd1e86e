"""Finds the misspelt variables that `default` or `is defined` keeps from an error."""

import re
from collections.abc import Iterator, Sequence

from jinja2 import nodes

from ....compiler.jinja.vocabulary import GLOBALS
from ....model.yaml_nodes import mappings
from ..near_misses import near_miss
from ..outline import Outline
from .places import Mistake, Place
from .rewriting import rewritten

#: What Home Assistant gives, which `content` or `repeats` is no misspelling of.
_GIVEN = frozenset({"context", "repeat", "this", "wait"})
_OPTIONAL = re.compile(r"(?<![\w.])(\w+)\s*(?:\|\s*default|\sis\s+(?:not\s+)?defined)")


def may_hide_one(outline: Outline) -> bool:
    """Return whether a routine may have such a variable, without parsing templates."""
    names = {name for use in outline.templates for name in _OPTIONAL.findall(use.text)}
    keys = {str(key) for node in mappings(outline.config) if names for key in node}
    return any(near_miss(name, keys) for name in names - keys)


def hidden_misspellings(place: Place, places: Sequence[Place]) -> Iterator[Mistake]:
    """Yield the optional names that nothing defines, and that are nearly a variable's.

    `places` are all those of the automation or script.
    """
    template, context = place.template, place.context
    names = {path[0] for path in template.tested if len(path) == 1}
    names -= {*context.variables, *template.own}
    for name in () if context.is_open else sorted(names - GLOBALS):
        meant = near_miss(name, context.variables.keys() - _GIVEN)
        if not meant or any(_tells_apart(other, name, meant) for other in places):
            continue
        # A script may take a second, undeclared value that only a dashboard gives.
        is_idle = not any(_reads(other, meant) for other in places)
        is_plural = meant == f"{name}s" or name == f"{meant}s"
        is_declared = context.has_known_inputs and not is_plural
        node = nodes.Name(name, "load")
        yield Mistake(
            f"undefined {name}",
            f"a template reads `{name}`, which nothing defines, so it always goes "
            f"without. The variable there is `{meant}`",
            f"Spell `{name}` and `{meant}` alike",
            rewritten(template.source, node, (node, meant)),
            is_unavoidable=context.is_sure or not context.tests,
            is_risk=context.has_other_callers and not (is_idle or is_declared),
        )


def _tells_apart(place: Place, name: str, meant: str) -> bool:
    """Return whether a place shows that two names are meant to be two variables."""
    variables = place.context.variables
    return name in variables or (
        _reads(place, name) and (meant not in variables or _reads(place, meant))
    )


def _reads(place: Place, name: str) -> bool:
    read = nodes.Name(name, "load")
    return any(use.node == read for use in place.template.having(nodes.Name))
