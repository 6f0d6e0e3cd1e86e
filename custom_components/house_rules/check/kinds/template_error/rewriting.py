"""Changes one expression in a template's source, and leaves the rest as it was typed.

Jinja's nodes do not know their columns, so an expression is found by its tokens.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import product

from jinja2 import TemplateSyntaxError, nodes

from ....analysis.report.wording import shortened
from ....compiler.jinja.symbols import Untranslatable
from ....compiler.jinja.unparser import Unparser
from ....compiler.jinja.vocabulary import ENVIRONMENT

#: The most brackets at either end of an expression that are taken to be part of it.
_MOST_BRACKETS = 4


def quoted(node: nodes.Node, source: str) -> str:
    """Return an expression as it was typed, for a message."""
    return shortened(typed(node, source))


def typed(node: nodes.Node, source: str) -> str:
    """Return the source of an expression, or all of it if that is not found."""
    start, end = next(_spans(node, source), (0, len(source)))
    return source[start:end]


def rewritten(
    source: str, whole: nodes.Node, *changes: tuple[nodes.Node, str]
) -> str | None:
    """Return a template with parts of an expression replaced, wherever that occurs.

    In a replacement, `{}` stands for the part as it was. None if it is not found.
    """
    edits = {
        (span, new)
        for first, last in _spans(whole, source)
        for part, new in changes
        for span in _spans(part, source)
        if first <= span[0] and span[1] <= last
    }
    for (start, end), new in sorted(edits, reverse=True):
        source = source[:start] + new.replace("{}", source[start:end]) + source[end:]
    return source if edits else None


def expression_in(text: str) -> nodes.Node | None:
    """Return the expression that some text without `{{ }}` is, if any."""
    with suppress(TemplateSyntaxError, RecursionError, ValueError):
        match ENVIRONMENT.parse(f"{{{{ {text} }}}}").body:
            case [nodes.Output(nodes=[only])]:
                return only
    return None


def _spans(node: nodes.Node, source: str) -> Iterator[tuple[int, int]]:
    try:
        canonical = f"{{{{ {Unparser(lambda _: None).unparse(node)} }}}}"
    except Untranslatable:
        return
    wanted = [word for word, _, _ in _tokens(canonical)[1:-1] if word not in "()"]
    tokens = _tokens(source)
    places = [n for n, (word, _, _) in enumerate(tokens) if word not in "()"]
    words = [tokens[n][0] for n in places]
    for n in range(len(words)):
        if not wanted or words[n : n + len(wanted)] != wanted:
            continue
        first, last = places[n], places[n + len(wanted) - 1]
        if tokens[first - 1][0] in (".", "|") or tokens[last + 1][0] == "=":
            continue  # It is the name of an attribute, a filter or an argument.
        for before, after in product(range(_MOST_BRACKETS), repeat=2):
            if first >= before and last + after < len(tokens):
                start, end = tokens[first - before][1], tokens[last + after][2]
                if expression_in(source[start:end]) == node:
                    yield start, end
                    break


def _tokens(source: str) -> list[tuple[str, int, int]]:
    """Return each token in a form that does not depend on spelling, with its span."""
    found, end = [], 0
    for _, kind, text in ENVIRONMENT.lex(source):
        if (text := text.strip()) and (start := source.find(text, end)) >= 0:
            end = start + len(text)
            word = text.lower() if kind in ("name", "operator") else kind
            found.append((word, start, end))
    return found
