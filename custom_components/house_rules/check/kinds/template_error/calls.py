"""Finds the functions, filters and tests that do not exist, or are called wrongly."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import datetime
from difflib import get_close_matches
from operator import ne

from homeassistant.core import valid_entity_id
from jinja2 import nodes

from ....compiler.jinja.vocabulary import (
    FILTERS,
    GLOBALS,
    NOT_WHEN_LIMITED,
    READERS,
    STATE_WORDS,
    TESTS,
)
from ....model.domain_states import STATES
from ....model.yaml_values import SECONDS_IN, is_template
from .parsed import CALLS, called
from .places import Mistake, Place
from .rewriting import quoted, rewritten, typed

#: The keyword arguments of `timedelta`.
_UNITS = (*SECONDS_IN, "weeks", "microseconds")
#: The functions of Python that are mistaken for Jinja's, and the filters for them.
_BUILT_INS = {"len": "length", "str": "string", "type": "typeof"}
#: Those, and the methods that are.
_PYTHON = {*dir(str), *dir(datetime), *_BUILT_INS}
#: The filters that take the name of a test or filter, with its position.
_APPLIERS = {
    **dict.fromkeys(("select", "reject"), (1, "test", TESTS)),
    **dict.fromkeys(("selectattr", "rejectattr"), (2, "test", TESTS)),
    "map": (1, "filter", FILTERS),
}


def wrong_calls(place: Place) -> Iterator[Mistake]:
    """Yield the calls that always raise an error, or cannot mean what they seem to."""
    template, context = place.template, place.context
    for use in template.having(*CALLS):
        name, arguments = called(node := use.node)
        is_function = isinstance(node, nodes.Call)
        if not name or (
            is_function and (name in template.own or name in context.variables)
        ):
            continue
        what, known = ("function", GLOBALS) if is_function else ("filter", FILTERS)
        if isinstance(node, nodes.Test):
            what, known = "test", TESTS
        if name not in known:
            yield _as_method(place, node) or _unknown(place, what, name, known)
        elif context.is_limited and name in NOT_WHEN_LIMITED:
            yield Mistake(
                f"limited {name}",
                f"a template uses `{name}` where Home Assistant allows only limited "
                "templates, so it raises an error",
                "Move it to `variables`, a condition or a template trigger",
            )
        elif name in READERS:
            yield from _of_reader(place, node)
        elif name == "timedelta":
            yield from _of_timedelta(place, node)
        elif name in _APPLIERS:
            position, what, known = _APPLIERS[name]
            match arguments[position:]:
                case [nodes.Const(value=str(applied)), *_] if applied not in known:
                    mistake = _unknown(place, what, applied, known)
                    yield _as_truth(place, name, applied, mistake)


def _unknown(place: Place, what: str, name: str, known: Collection[str]) -> Mistake:
    """Return a missing name. Unless it is a slip, a custom integration may add it."""
    signature = f"{what} {name}"
    problem = f"a template uses the {what} `{name}`, which Home Assistant does not have"
    if what == "function" and name in FILTERS:
        return Mistake(signature, problem, _how_to_write(name))
    alike = get_close_matches(name.lower(), sorted(known), 1, 0.85)
    alike += sorted(other for other in known if _is_mistyped(name, other))
    if not alike and any(name in others for others in (FILTERS, GLOBALS, _PYTHON)):
        return Mistake(signature, problem, _how_to_write(name))
    if (meant := next(iter(alike), None)) is None:
        advice = "Use another, unless a custom integration adds it"
        return Mistake(signature, problem, advice, is_risk=True)
    corrected = re.sub(rf"(?<![\w.]){re.escape(name)}\b", meant, place.template.source)
    return Mistake(signature, problem, f"Write `{meant}`", corrected)


def _as_truth(place: Place, applier: str, name: str, mistake: Mistake) -> Mistake:
    """Return the mistake of selecting by `length`, where plain `select` does that."""
    if applier not in ("select", "reject") or name not in ("length", "count"):
        return mistake
    written = rf"""\b{applier}\(\s*['"]{name}['"]\s*\)"""
    return replace(
        mistake,
        advice=f"Write `{applier}` alone, which goes by whether a value is empty",
        corrected=re.sub(written, applier, place.template.source),
    )


def _as_method(place: Place, node: nodes.Node) -> Mistake | None:
    """Return the mistake of using a method of a time as a filter."""
    if not (
        isinstance(node, nodes.Filter) and node.node and node.name in dir(datetime)
    ):
        return None
    source, mistake = (
        place.template.source,
        _unknown(place, "filter", node.name, FILTERS),
    )
    if mistake.corrected or node.kwargs:
        return mistake
    arguments = ", ".join(typed(each, source) for each in node.args)
    call = f"({typed(node.node, source)}).{node.name}({arguments})"
    return replace(mistake, corrected=rewritten(source, node, (node, call)))


def _how_to_write(name: str) -> str:
    """Return advice on a name that exists, but not as what it is used as."""
    if name in FILTERS:
        return f"It is a filter: write `value | {name}`"
    if name in GLOBALS:
        return f"It is a function: write `{name}(value)`"
    if name in _BUILT_INS:
        return f"That is Python: write `value | {_BUILT_INS[name]}`"
    return f"It is a method: write `(value).{name}()`"


def _is_mistyped(one: str, other: str) -> bool:
    """Return whether two words differ in one letter, or in the order of two."""
    if not len(one) == len(other) > 2:
        return False
    differences = sum(map(ne, one, other, strict=True))
    return differences == 1 or (differences == 2 and sorted(one) == sorted(other))


def _of_reader(place: Place, node: nodes.Node) -> Iterator[Mistake]:
    """Check a call of `states`, `is_state` or the like."""
    assert isinstance(node, nodes.Call | nodes.Filter | nodes.Test)
    (name, arguments), source = called(node), place.template.source
    needed, given = READERS[name], len(arguments) + len(node.kwargs)
    if node.dyn_args or node.dyn_kwargs:
        return
    match arguments:
        case [first, nodes.Const(value=str(text)) as second] if name == "states":
            call, is_state = quoted(node, source), text in STATE_WORDS
            both = f"{typed(first, source)}, {typed(second, source)}"
            right = f"{'is_state' if is_state else 'state_attr'}({both})"
            yield Mistake(
                call,
                f"{call} gives the entity's state, and ignores the text after its id",
                "To test a state write `is_state`, and for an attribute `state_attr`",
                rewritten(source, node, (node, right)),
            )
        case [nodes.Const(value=str(entity)) as first] if (
            name == "is_state"
            and given == 1
            and isinstance(node, nodes.Call)
            and STATES.get(entity.partition(".")[0]) == ("on", "off")
        ):
            call = quoted(node, source)
            problem = f"{call} names no state, so it raises an error"
            corrected = rewritten(source, node, (first, "{}, 'on'"))
            yield Mistake(call, problem, "Add the state", corrected)
        case _ if given < len(needed) or (given > len(needed) and name != "states"):
            call = quoted(node, source)
            yield Mistake(
                call,
                f"{call} has too {'few' if given < len(needed) else 'many'} arguments, "
                "so it raises an error",
                f"Write `{name}({', '.join(needed)})`",
                _as_default(node, len(needed), source),
            )
        case [nodes.Const(value=str(entity)) as first, *_] if not valid_entity_id(
            entity.lower()
        ):
            meant = entity.strip().removeprefix("states.").removesuffix(".state")
            meant = re.sub("__+", "_", meant)
            meant = re.sub(r"^(\w+\.)\1", r"\1", meant.removesuffix(".attributes"))
            new = repr(meant) if valid_entity_id(meant) else None
            new = meant if meant in place.context.variables else new
            if inner := re.fullmatch(r"\{\{(.*?)\}\}", meant):
                new = inner[1].strip() if "{{" not in inner[1] else None
            why = ", and braces inside a template are only text" * is_template(entity)
            yield Mistake(
                f"{name} {entity}",
                f"`{name}` is given '{entity}', which is no entity id{why}",
                "Give it an entity id. To build one, join its parts with `~`",
                new and rewritten(source, node, (first, new)),
            )


def _as_default(node: nodes.Node, needed: int, source: str) -> str | None:
    """Return `variable | whole_call(…)` with the `default` that it has lost."""
    match node:
        case nodes.Filter(node=nodes.Name(name=variable), kwargs=[]) if (
            len(node.args) == needed
        ):
            call = f"{node.name}({', '.join(typed(a, source) for a in node.args)})"
            return rewritten(source, node, (node, f"{variable} | default({call})"))
    return None


def _of_timedelta(place: Place, node: nodes.Node) -> Iterator[Mistake]:
    for unit in (keyword.key for keyword in getattr(node, "kwargs", ())):
        if unit not in _UNITS:
            corrected = re.sub(
                rf"\b{unit}(?=\s*=[^=])", f"{unit}s", place.template.source
            )
            yield Mistake(
                f"timedelta {unit}",
                f"`timedelta` has no `{unit}`, so a template raises an error",
                "Give it weeks, days, hours, minutes or seconds",
                corrected if f"{unit}s" in _UNITS else None,
            )
