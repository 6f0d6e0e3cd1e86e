"""Finds the calls that have no target, or one that their action does not act on."""

from collections.abc import Iterable, Iterator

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


def wrong_targets(call: Call, home: Home) -> Iterator[Slip]:
    """Yield the slips in a call's target."""
    if not (action := action_called(call.action)):
        return
    is_generic = call.domain == "homeassistant" and call.name in _GENERIC
    has_target = call.is_computed or call.holders.keys() & {*TARGET_KEYS}
    if (action.needs_target or is_generic) and not has_target and not call.strays:
        yield Slip(
            kind="bad_action",
            signature=f"no target {call.action}",
            problem=f"{call.action} has no target, so it fails and ends the run",
            at=(call.step.node,),
            advice="Say what it is to act on, under `target`.",
            edits=tuple(_only_one(call, action.domains, home)),
            cause=("no target", call.action),
        )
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


def _only_one(call: Call, domains: Iterable[str], home: Home) -> Iterator[NodeEdit]:
    """Yield the edit that names the one entity that the home has for an action."""
    found = {entity for domain in domains for entity in home.gathered(_used, domain)}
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
