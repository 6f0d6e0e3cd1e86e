"""Finds templates whose result their place cannot use."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from jinja2 import nodes

from ....analysis.report.wording import shortened
from ....compiler.jinja.static_types import Type
from ....logic.functions import boolean, number
from ....model.domain_states import domain_of
from ....model.inventory import Entity, Inventory
from ....model.yaml_values import is_template
from .outputs import Output, outputs
from .parsed import entity_of
from .places import Mistake, Place, Role
from .rewriting import expression_in, rewritten
from .run_types import RunTypes

_QUOTED = re.compile(r"""(['"])\s*(\{[{%].*[}%]\})\s*\1""", re.DOTALL)
_JOINED = re.compile(r"\}\}\s*(and|or)\s*\{\{")
_STRAY = re.compile(r"""(?:(?<=\}\})|(?<=%\}))[\s'"}),;.]+$|^[\s'"]+(?=\{)""")
_NEVER_IN_A_TEST = re.compile(r"[^\w\s.+-]|\b(and|or)\b")
_NO_TESTS = (Type.DATETIME, Type.DATE, Type.TIME, Type.DURATION, Type.ENTITY)


@dataclass(frozen=True, slots=True)
class _NotTrue:
    """An output that does not count as true."""

    #: Empty if it is false on purpose.
    why: str = ""
    #: What to put after the expression, to make a test of it.
    test: str = ""


def unusable_result(
    place: Place, types: RunTypes, inventory: Inventory
) -> Iterator[Mistake]:
    """Yield the mistake of a template that can never give what is wanted of it."""
    source = place.template.source
    text = shortened(source)
    if place.role is Role.LITERAL:
        yield Mistake(
            text,
            f"{text} is compared with the state as it stands, since Home Assistant "
            "renders no template there",
            "Use a template condition or a template trigger",
        )
    elif place.role in (Role.CONDITION, Role.TRIGGER):
        yield from _never_true(place, types, inventory)
    elif place.role is not Role.DATA and (bare := _unquoted(source)):
        problem = f"the quotes around {text} are part of its result, which is not valid"
        yield Mistake(text, problem, "Take the quotes away", bare)


def _unquoted(source: str) -> str | None:
    """Return a template without the quotes around it, if it has those and no more."""
    if not (found := _QUOTED.fullmatch(source)):
        return None
    text = re.sub(r"\{[{%].*?[}%]\}", "", found[2], flags=re.DOTALL)
    return None if found[1] in text else found[2]


def _never_true(
    place: Place, types: RunTypes, inventory: Inventory
) -> Iterator[Mistake]:
    source, is_strict = place.template.source, place.role is Role.CONDITION
    text = shortened(source)
    never = f"the {'condition' if is_strict else 'template'} {text} is never true"
    if not is_template(source):
        if re.search(r"[a-z]\(|\.[a-z]", source) and expression_in(source):
            problem = f"{never}: without {{{{ }}}} it is only text"
            yield Mistake(text, problem, "Put {{ }} around it", f"{{{{ {source} }}}}")
        return
    ways = outputs(place.template.tree)
    results = [_result(way, types, inventory, is_strict=is_strict) for way in ways]
    if None in results or not (
        result := next((r for r in results if r and r.why), None)
    ):
        return
    why, corrected = result.why, None
    if bare := _unquoted(source):
        why, corrected = "the quotes around it are part of its result", bare
    elif _JOINED.search(source):
        why, corrected = "an `and` or `or` outside {{ }} is only text", _joined(source)
    elif result.test and place.template.expression:
        whole = place.template.expression
        is_sum = isinstance(whole, nodes.BinExpr)
        corrected = rewritten(
            source, whole, (whole, ("({}) " if is_sum else "{} ") + result.test)
        )
    elif _STRAY.search(source):
        corrected = _STRAY.sub("", source)
    advice = "Have it give true or false, and nothing else"
    yield Mistake(text, f"{never}: {why}", advice, corrected)


def _joined(source: str) -> str:
    """Return `{{ a }} and {{ b }}` as one expression."""
    inner = _JOINED.sub(r") \1 (", source).removeprefix("{{").removesuffix("}}")
    return "{{ (" + re.sub(r"\s*\) (and|or) \(\s*", r") \1 (", inner.strip()) + ") }}"


def _result(
    way: Output, types: RunTypes, inventory: Inventory, *, is_strict: bool
) -> _NotTrue | None:
    """Return why some output is not true, or None if it may be."""
    only = ", and a condition passes only on “true”" * is_strict
    kind = types.of(way[0]) if way else None
    match way:
        case []:
            return _NotTrue()
        case [nodes.TemplateData(data=value) | nodes.Const(value=value)]:
            word = str(value).strip()
            meaning = boolean(word) if number(word) is None else number(word) != 0
            if word.lower() == "true" or (meaning and not is_strict):
                return None
            is_meant = meaning is False or value is None
            return _NotTrue("" if is_meant else f"it gives `{word}`{only}")
        case [nodes.And(right=last)]:
            return _result((last,), types, inventory, is_strict=is_strict)
        case [_] if kind is Type.LIST:
            return _NotTrue(f"it gives {kind}{only}", "| count > 0")
        case [_] if kind in _NO_TESTS or (kind is Type.NUMBER and is_strict):
            return _NotTrue(f"it gives {kind}{only}", "> 0" * (kind is Type.NUMBER))
        case [value] if is_strict and (name := entity_of(value)):
            domain = domain_of(inventory.entities.get(name, Entity(id=name, name=name)))
            if domain.states == ("on", "off"):
                return _NotTrue(f"it gives `on` or `off`{only}", "== 'on'")
            words = [*map(str.lower, domain.states or ["true"])]
            if domain.numeric or "true" not in words:
                return _NotTrue(f"it gives the state of {inventory.name(name)}{only}")
    texts = [part.data for part in way if isinstance(part, nodes.TemplateData)]
    if stray := next(filter(_NEVER_IN_A_TEST.search, texts), None):
        return _NotTrue(f"its result also has the text {shortened(stray)}")
    if sum(types.of(part) is Type.TEST for part in way) > 1:
        return _NotTrue("it gives several results, one after another")
    return None
