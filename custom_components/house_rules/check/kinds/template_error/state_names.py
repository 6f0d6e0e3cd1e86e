"""Finds the states and trigger ids that a template tests for, and that never come."""

from collections.abc import Iterator, Sequence

from jinja2 import nodes

from ....analysis.unknown_names import meant_state
from ....compiler.jinja.static_types import Type
from ....compiler.jinja.unlike_types import NO_VALUE_WORDS, compared_with
from ....model.inventory import Inventory
from ..wrong_states import wrong_state
from .parsed import CALLS, called, entity_of, path_of
from .places import Mistake, Place, Variable
from .rewriting import rewritten
from .run_types import RunTypes


def misspelt_states(
    place: Place, types: RunTypes, inventory: Inventory
) -> Iterator[Mistake]:
    """Yield each wrong state, unless the template also tests for the right one."""
    template = place.template
    tests = [
        (use.node, entity, wanted)
        for use in template.having(nodes.Compare, *CALLS)
        for entity, wanted in [_test_of_state(use.node, types)]
        if entity
    ]
    for test, entity, wanted in tests:
        for node in wanted:
            state = node.value if isinstance(node, nodes.Const) else None
            if not isinstance(state, str) or state in NO_VALUE_WORDS:
                continue
            if not (wrong := wrong_state(entity, state, inventory)):
                continue
            tested = {
                getattr(n, "value", None) for _, e, w in tests if e == entity for n in w
            }
            if wrong.meant not in tested if wrong.meant else len(tested) == 1:
                yield Mistake(
                    f"{entity} {state}",
                    f"a template tests for an impossible state: {wrong.problem}",
                    "Write a state that it can have",
                    wrong.meant
                    and rewritten(template.source, test, (node, repr(wrong.meant))),
                    cause=(entity, state),
                )


def _test_of_state(
    node: nodes.Node, types: RunTypes
) -> tuple[str | None, list[nodes.Expr]]:
    """Return the entity whose state an expression tests, and what it tests for."""
    match node, called(node):
        case nodes.Compare(expr=left, ops=[operand]), _ if types.of(left) is Type.STATE:
            return entity_of(left) or types.source_of(left), compared_with(operand)
        case _, ("is_state", [nodes.Const(value=str(entity)), nodes.Expr() as wanted]):
            return entity, wanted.items if isinstance(wanted, nodes.List) else [wanted]
    return None, []


def unknown_trigger_ids(place: Place, own_ids: Sequence[str]) -> Iterator[Mistake]:
    """Yield the ids that a template tests `trigger.id` for, and no trigger has."""
    template = place.template
    known = {
        ("trigger", "id"): own_ids,
        ("wait", "trigger", "id"): place.context.variables.get("wait", Variable()).ids,
    }
    for use in template.having(nodes.Compare):
        assert isinstance(use.node, nodes.Compare)
        path, wanted = path_of(use.node.expr), compared_with(use.node.ops[0])
        if not (ids := known.get(path)) or path[0] in template.own:
            continue
        for node in wanted:
            name = getattr(node, "value", None)
            if not isinstance(name, str) or name in ids:
                continue
            tested = [
                other
                for other in ids
                if repr(other) in template.source.replace('"', "'")
            ]
            meant = meant_state(name, [other for other in ids if other not in tested])
            yield Mistake(
                f"trigger id {name}",
                f"a template tests for the trigger id '{name}', "
                f"which no {'awaited ' * (path[0] == 'wait')}trigger has",
                "Give a trigger that id, or take the test out",
                meant and rewritten(template.source, use.node, (node, repr(meant))),
                is_never_true=use.node is template.expression
                and use.node.ops[0].op == "eq"
                and not use.node.ops[1:],
                # One that is left over from a deleted trigger does no harm.
                is_risk=not meant and all(other in tested for other in ids),
            )
