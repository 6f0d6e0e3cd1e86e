"""Finds the calls that have no target, or one that their action does not act on."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from ....analysis.node_edits import NodeEdit, setting
from ....analysis.report.wording import listed
from ....model.yaml_nodes import as_mapping
from ....model.yaml_values import TARGET_KEYS, as_list
from ..action_calls import Call, calls_in, entity_ids
from ..action_catalogue import DOMAINS, action_called, names_in
from ..home import Home
from ..outline import Outline
from ..slip import Slip

_GENERIC = ("turn_on", "turn_off", "toggle")


def absent_target(call: Call, others: Iterable[Call], home: Home) -> Iterator[Slip]:
    """Yield the slip of a call with no target. `others` are those of its routine."""
    if not (action := action_called(call.action)):
        return
    is_generic = _is_generic(call)
    has_target = call.is_computed or call.holders.keys() & {*TARGET_KEYS}
    if (action.needs_target or is_generic) and not has_target and not call.strays:
        yield Slip(
            kind="bad_action",
            signature=f"no target {call.action}",
            problem=f"{call.action} has no target, so it fails and ends the run",
            at=(call.step.node,),
            advice="Say what it is to act on, under `target`.",
            edits=tuple(_only_one(call, others, action.domains, home)),
            cause=("no target", call.action),
        )


def wrong_targets(call: Call, home: Home) -> Iterator[Slip]:
    """Yield the entities in a call's target that its action does not act on."""
    if not (action := action_called(call.action)):
        return
    is_generic = _is_generic(call)
    for entity in call.entities:
        domain = entity.partition(".")[0]
        if is_generic:
            is_wrong = domain in DOMAINS and call.name not in names_in(domain)
        else:
            is_wrong = bool(action.domains) and domain not in {*action.domains, "group"}
        if is_wrong and (call.domain in DOMAINS or is_generic):
            sorts = f"acts only on {listed(sorted(action.domains))} entities"
            reason = f"cannot switch {domain} entities" if is_generic else sorts
            yield Slip(
                kind="bad_action",
                signature=f"{call.action} {entity}",
                problem=f"{call.action} does nothing to {entity}: it {reason}",
                at=(call.data["entity_id"], call.step.node),
                advice="Name the entity that you mean, or call an action of its own.",
                edits=tuple(_corrections(call, entity, home)),
                entities=(entity,),
                cause=(call.domain, entity),
            )


def wrong_inputs(call: Call, home: Home) -> Iterator[Slip]:
    """Yield the wrong targets of a blueprint's step, if every run gets that far."""
    step = call.step
    if not step.parent or step.parent.role != "routine":
        return
    earlier = (p for s in step.siblings[: step.siblings.index(step)] for p in s.walk())
    if any(p.role == "step" and p.kind in ("condition", "stop") for p in earlier):
        return
    if "enabled" in step.node:
        return
    for slip in wrong_targets(call, home):
        advice = "Give the blueprint another entity, or correct that step of it."
        yield replace(slip, at=(step.node,), advice=advice, edits=(), cause=None)


def _is_generic(call: Call) -> bool:
    return call.domain == "homeassistant" and call.name in _GENERIC


def _only_one(
    call: Call, others: Iterable[Call], domains: Collection[str], home: Home
) -> Iterator[NodeEdit]:
    """Yield the edit that names the one entity that there is for an action.

    That is the only one which the routine tests or sets, or else which the home has.
    """
    routine = [*call.step.ancestors][-1]
    tested = (p.node for p in routine.walk() if p.role == "condition")
    own = [
        e.lower() for t in tested for e in entity_ids(as_mapping(t).get("entity_id"))
    ]
    own += [entity for each in others for entity in each.entities]
    found = (
        {entity for entity in own if entity.partition(".")[0] in domains}
        or {entity for domain in domains for entity in home.gathered(_used, domain)}
        or {e.id for e in home.inventory.entities.values() if e.domain in domains}
    )
    if len(found) == 1:
        target = {"target": {"entity_id": (entity := found.pop())}}
        yield setting(call.step.node, target, f"add this, if you mean {entity}")


def _used(outline: Outline) -> Iterator[tuple[str, str]]:
    """Yield the entities that a routine acts on or looks at, by domain."""
    tests = (as_mapping(part.node) for part in (*outline.triggers, *outline.conditions))
    named = [e.lower() for test in tests for e in entity_ids(test.get("entity_id"))]
    named += [entity for call in calls_in(outline) for entity in call.entities]
    return ((entity.partition(".")[0], entity) for entity in named)


def _corrections(call: Call, entity: str, home: Home) -> Iterator[NodeEdit]:
    domain, _, name = entity.partition(".")
    namesake = home.inventory.entities.get(f"{call.domain}.{name}")
    if namesake and namesake.id not in call.entities:
        holder = call.holders["entity_id"]
        ids = [namesake.id if e == entity else e for e in as_list(holder["entity_id"])]
        written = {"entity_id": ids if ids[1:] else ids[0]}
        yield setting(holder, written, f"change {entity} to {namesake.id}")
    if call.name in names_in(domain):
        is_alone = all(each.startswith(f"{domain}.") for each in call.entities)
        if is_alone and call.holders.keys() & {*TARGET_KEYS} == {"entity_id"}:
            yield call.calling(f"{domain}.{call.name}")
        elif call.name in _GENERIC and call.holders.keys() == {"entity_id"}:
            yield call.calling(f"homeassistant.{call.name}")
    named = as_list(call.data["entity_id"])
    if (others := [each for each in named if each != entity]) and others != named:
        advice = f"take {entity} out of the list"
        yield setting(call.holders["entity_id"], {"entity_id": others}, advice)
