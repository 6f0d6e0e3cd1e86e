"""Finds a wait or loop that ends only at a state which its entity never has."""

from collections.abc import Iterator

from ....analysis.node_edits import NodeEdit, setting
from ....analysis.report.wording import listed
from ....analysis.rules import element_of, unpinned
from ....analysis.unknown_names import meant_state
from ....compiler.conditions.translate_conditions import translate_condition
from ....compiler.jinja.scope import Scope
from ....compiler.jinja.symbols import Untranslatable
from ....compiler.jinja.templates import translate_test
from ....compiler.triggers.translate_triggers import translate_trigger
from ....logic import build, fields
from ....logic.formula import FALSE, Compare, Const, Field, Formula, Opaque, walk
from ....logic.rewrite import rewriter
from ....model.errors import ConfigError
from ....model.yaml_nodes import descendants, replace_leaves
from ....model.yaml_values import is_template
from ..home import Home
from ..outline import Outline, Part
from ..slip import Slip
from .endings import Ending, endings
from .template_inputs import inputs_of


def find(ending: Ending, home: Home) -> Slip | None:
    """Return the slip, if no run can get past without such a state."""
    try:
        ends = _ends(ending, home)
    except ConfigError, Untranslatable, TypeError, ValueError:
        return None
    wrong = {node: found for node in walk(ends) if (found := _wrong_state(node, home))}
    outcomes = {n: Const(getattr(n, "relation", "") == "!=") for n in wrong}
    really = rewriter(lambda node: outcomes.get(node, node))
    if not wrong or really(ends) is not FALSE:
        return None
    entity, state, states = next(iter(wrong.values()))
    if meant_state(state, states) and state not in descendants(ending.test):
        return None  # A misspelling inside a template is a `template_error`.
    name, choices = home.facts.name(entity), listed(states, "or")
    return ending.slip(
        f"{entity} {state}",
        f"{ending.outcome}: {name} is never '{state}', only {choices}",
        f"Write {choices}.",
        _corrections(ending, state, states),
        entities=[entity],
    )


def blocks_a_wait(test: Part, outline: Outline, home: Home) -> bool:
    """Return whether a trigger or condition is in an ending that `find` reports."""
    return any(
        test in part.walk() and find(ending, home)
        for ending in endings(outline)
        for part in ending.step.under(ending.key)
    )


def _ends(ending: Ending, home: Home) -> Formula:
    """Return what must be true for a wait or loop to end. Variables may be anything."""
    texts = filter(is_template, descendants(ending.test))
    names = {name for text in texts for name in inputs_of(str(text)).variables}
    variables = {name: Opaque("value", f"{{{{ {name} }}}}", (), ()) for name in names}
    scope = Scope(home.inventory, variables=variables)
    if ending.key == "wait_template":
        return translate_test(str(ending.test), scope, lenient=True)
    if ending.key == "wait_for_trigger":
        return build.any_of(
            trigger.fires
            for index, part in enumerate(ending.step.under(ending.key))
            for trigger, _ in translate_trigger(part.node, index, scope)
        )
    test = translate_condition(ending.test, scope)
    return test if ending.key == "until" else build.negate(test)


def _wrong_state(node: Formula, home: Home) -> tuple[str, str, tuple[str, ...]] | None:
    """Return the entity, state and real states, if a test is only for unreal ones."""
    match node:
        case Compare("==" | "!=" | "in", left, Const(value)):
            field = unpinned(left)
            if isinstance(field, Field) and field.name == fields.RAW_STATE:
                asked = [*map(str, value if isinstance(value, tuple) else [value])]
                states = home.facts.domain(field).states
                if (
                    asked
                    and states
                    and {*asked}.isdisjoint((*states, *fields.NO_VALUE))
                ):
                    return element_of(field), asked[0], states
    return None


def _corrections(
    ending: Ending, state: str, states: tuple[str, ...]
) -> Iterator[NodeEdit]:
    if meant := meant_state(state, states):
        new = replace_leaves(ending.test, lambda leaf: meant if leaf == state else leaf)
        advice = f"change '{state}' to '{meant}'"
        yield setting(ending.holder, {ending.key: new}, advice)
