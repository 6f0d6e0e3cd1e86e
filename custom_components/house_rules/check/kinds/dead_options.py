"""Finds the branches of scripts and intent scripts that no caller could take.

Nothing is assumed of the variables, nor of the steps before. So the only causes are
conditions that contradict each other, and options that earlier ones hide.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

from ...analysis.dead_causes import Attempt, cause_of, deletion, needs_of
from ...analysis.node_edits import NodeEdit, Remedy, replacing
from ...analysis.rules import Branch
from ...analysis.solver import Solver, Undecided
from ...analysis.symbolic.state import State
from ...compiler import automation_syntax as syntax
from ...compiler.actions.blocks import option_name
from ...compiler.actions.step_collector import surely
from ...compiler.conditions.clauses import clauses_of
from ...compiler.jinja.scope import Scope
from ...compiler.jinja.vocabulary import GLOBALS
from ...logic.build import all_of
from ...logic.formula import Opaque
from ...model.errors import ConfigError, locate
from ...model.yaml_nodes import descendants
from ...model.yaml_values import as_list, is_template
from ..yaml_changes import edited, is_in_blueprint
from .home import Home
from .outline import Outline, Part
from .slip import Slip


def find(outline: Outline, home: Home) -> Iterator[Slip]:
    """Yield the dead options of each `choose`, and each `if` that is never true."""
    if outline.routine.domain == "automation":
        return  # The analysis finds those, knowing the triggers.
    for step in outline.steps:
        options = step.under("choose") if step.kind == "choose" else [step]
        count = sum(len(option.under("conditions", "if")) for option in options)
        if (
            step.kind in ("choose", "if")
            and count > 1
            and not is_in_blueprint(step.node)
        ):
            with suppress(ConfigError, Undecided):
                yield from _dead(step, options, home)


def _dead(step: Part, options: list[Part], home: Home) -> Iterator[Slip]:
    solver, anything = Solver("sat", home.facts.domain), State(lambda _: None)
    for branch in _branches(step, options, home):
        needs = [*needs_of(branch, anything.value)]
        if branch.optional or solver.satisfiable(*(need.test for need in needs)):
            continue
        cause = cause_of(solver, [Attempt(needs)], branch)
        if len(cause.clauses) == 1:
            continue  # That is a fault of a template or a state, and is found as such.
        yield Slip(
            kind="dead_rule",
            signature=cause.why,
            problem=f"{branch.description} can never run: {cause.why}",
            at=(branch.origin,),
            advice=cause.advice,
            edits=(*_as_one(step, cause.correction), *deletion(branch)),
        )


def _branches(step: Part, options: list[Part], home: Home) -> Iterator[Branch]:
    tests = [option.node.get("conditions", option.node.get("if")) for option in options]
    texts = (node for node in descendants(tests) if is_template(node))
    names = {word for text in texts for word in re.findall(r"\w+", text)} - GLOBALS
    unknowns = {name: Opaque("value", f"{{{{ {name} }}}}", (), ()) for name in names}
    scope = Scope(home.inventory, variables=unknowns)
    previous, is_settled = None, False
    positions = {
        id(node): n for n, node in enumerate(as_list(step.node.get("choose")), 1)
    }
    for option, conditions in zip(options, tests, strict=True):
        is_if = option is step
        clauses = clauses_of(conditions, scope, surely)
        test = all_of(clause.test for clause in clauses)
        yield (
            previous := Branch(
                path=str(position := positions.get(id(option.node), 0)),
                description="the 'then' of an 'if'"
                if is_if
                else option_name(option.node, position),
                test=test,
                clauses=clauses,
                previous=previous,
                origin=option.node,
                slot="then" if is_if else "choose",
                optional=is_settled or not option.under("sequence", "then"),
                location=locate(option.node),
            )
        )
        is_settled |= syntax.has_constant(conditions, scope, True)


def _as_one(step: Part, remedy: Remedy) -> list[NodeEdit]:
    """Return several edits inside a step as one edit of it."""
    edits = [each for each in remedy if isinstance(each, NodeEdit)]
    new = edited(step.node, edits) if edits else None
    return [replacing(step.node, new, edits[0].advice)] if new else []
