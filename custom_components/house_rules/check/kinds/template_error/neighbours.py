"""Explains and corrects a template's mistake by the YAML around the template."""

import re
from collections.abc import Iterator
from dataclasses import replace

from jinja2 import nodes

from ....analysis.node_edits import NodeEdit, deleting, replacing
from ....model.configuration import Yaml
from ....model.yaml_nodes import descendants
from ....model.yaml_values import is_template, split_ids
from ..outline import Part, TemplateUse
from .parsed import parsed
from .places import Mistake
from .rewriting import rewritten, typed


def in_its_place(mistake: Mistake, where: TemplateUse | None) -> Mistake:
    """Return a mistake with what the place of its template adds to it."""
    if where is None:
        return mistake
    if (where.part.role, where.part.kind, where.path) == (
        "condition",
        "state",
        ("state",),
    ):
        return replace(mistake, edit=_as_template_condition(where))
    if mistake.is_never_true and not mistake.corrected:
        return replace(mistake, edit=_without_branch(where.part))
    if (name := mistake.undefined) is None or name not in where.holder:
        return mistake
    if name == where.key:
        return _passed_on(mistake, name, where)
    return _of_neighbour(mistake, name, where)


def _as_template_condition(where: TemplateUse) -> NodeEdit | None:
    """Return the edit after which a template that stands for a state is rendered."""
    node, value = where.holder, _as_expression(where.text)
    ids = split_ids(node.get("entity_id"))
    if not value or len(ids) != 1 or node.keys() & {"attribute", "for"}:
        return None
    kept = {key: node[key] for key in ("alias", "enabled") if key in node}
    test = f"{{{{ is_state('{ids[0]}', {value} | string) }}}}"
    new = {**kept, "condition": "template", "value_template": test}
    return replacing(node, new, "replace the condition with this")


def _without_branch(condition: Part) -> NodeEdit | None:
    """Return the edit that deletes the branch which a false condition leads to."""
    owner = condition.parent
    if condition.role != "condition" or owner is None:
        return None
    if owner.role == "option":
        return deleting(owner.node, "delete this option if it is no longer needed")
    if condition.slot != "if":
        return None
    if "else" in owner.node:
        steps = {"sequence": owner.node["else"]}
        return replacing(owner.node, steps, "keep only the 'else' of this 'if'")
    return deleting(owner.node, "delete this 'if' if it is no longer needed")


def _passed_on(mistake: Mistake, name: str, where: TemplateUse) -> Mistake:
    """Return the mistake of a script that hands on a value which it may not get."""
    routine = [where.part, *where.part.ancestors][-1]
    if mistake.corrected or "sequence" not in routine.node:
        return mistake
    node = nodes.Name(name, "load")
    corrected = rewritten(where.text, node, (node, "{} | default('')"))
    return replace(mistake, corrected=corrected)


def _of_neighbour(mistake: Mistake, name: str, where: TemplateUse) -> Mistake:
    """Return the mistake of reading a key that stands beside the template."""
    holder, reads = where.holder, f"a template reads `{name}`"
    is_variable = where.path[-2:] == ("variables", where.key)
    if is_variable and where.part.kind != "call_service":
        ordered = {key: holder[key] for key in _in_order_of_use(holder)}
        return replace(
            mistake,
            problem=f"{reads}, which is defined only below it",
            advice=f"Move `{name}` above the variables that read it",
            corrected=None,
            edit=NodeEdit(holder, (ordered,), "put the variables in this order"),
        )
    if mistake.corrected:
        return mistake
    node, value = nodes.Name(name, "load"), _as_expression(holder[name])
    return replace(
        mistake,
        problem=f"{reads}, which is only a key beside it, and not a variable",
        advice=f"Set `{name}` in a `variables` step before this one",
        corrected=value and rewritten(where.text, node, (node, value)),
    )


def _in_order_of_use(variables: Yaml) -> Iterator[str]:
    """Yield the names of some variables, each after those that it reads."""
    seen = set()

    def visit(name: str) -> Iterator[str]:
        if name not in seen:
            seen.add(name)
            texts = filter(is_template, descendants(variables[name]))
            code = " ".join(
                c for t in texts for c in re.findall(r"(?s)\{[{%].*?[%}]\}", t)
            )
            for word in re.findall(r"(?<![\w.'\"])\w+", code):
                yield from visit(word) if word in variables else ()
            yield name

    for name in variables:
        yield from visit(name)


def _as_expression(value: object) -> str | None:
    """Return the Jinja of a template that is one expression."""
    if not (isinstance(value, str) and is_template(value)):
        return None
    template = parsed(value)
    expression = template and template.expression
    text = typed(expression, value) if expression else value
    return None if is_template(text) else f"({text})"
