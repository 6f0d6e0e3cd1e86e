"""Our own triggers: a policy is broken or restored, or a conflict is found."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from ...analysis.rules import BEFORE, FIRED, element_of, payload, pin
from ...analysis.symbolic.state import fields_in
from ...const import EVENT_CONFLICT
from ...logic import build
from ...logic.formula import TRUE, Clock, Const, Formula, Held, Opaque, walk
from ...model.configuration import Yaml
from ...model.yaml_values import as_list
from .. import automation_syntax
from ..context.policy_instances import BoundPolicy, Policies
from ..jinja import Scope
from ..jinja.symbols import Symbol
from .firing import Firing

_CONFLICT = f"event:{EVENT_CONFLICT}"
_EVENT = pin(FIRED, Opaque("value", "{{ trigger.event }}", (), ()))


def policy_triggers(
    policies: Policies,
) -> dict[str, Callable[[Yaml, Scope], Iterable[Firing]]]:
    """Return them for `Scope.triggers`."""
    return {
        automation_syntax.POLICY_BROKEN: partial(_for_each_case, policies, _broken),
        automation_syntax.POLICY_RESTORED: partial(_for_each_case, policies, _restored),
        "house_rules.conflict_found": _conflict_found,
    }


def _for_each_case(
    policies: Policies,
    firings: Callable[[BoundPolicy], Iterable[Firing]],
    options: Yaml,
    _: Scope,
) -> Iterator[Firing]:
    severities = as_list(options.get("severity"))
    for case in policies.cases(options.get("policy")):
        if severities and case.severity not in severities:
            continue
        variables: dict[str, Symbol] = {
            "policy": Const(case.policy),
            "severity": Const(case.severity),
            "binding": {name: Const(element) for name, element in case.binding},
            "event": _EVENT,
        }
        yield from (replace(firing, variables=variables) for firing in firings(case))


def _broken(case: BoundPolicy) -> Iterator[Firing]:
    broken = build.definitely(case.broken)
    for firing in _firings(case, "broken", build.negate(broken), broken):
        yield replace(firing, hold=case.delay, breach_of=case.policy)


def _restored(case: BoundPolicy) -> Iterator[Firing]:
    kept = build.definitely(build.negate(case.broken))
    return _firings(case, "restored", case.is_open, kept)


def _firings(
    case: BoundPolicy, word: str, was: Formula, now: Formula
) -> Iterator[Firing]:
    """Yield a change of its entities, and any other cause if there can be one.

    Which instant the clock brings that about at is not worked out, so it is an event
    of its own.
    """
    description = f"the policy {case.name} is {word}"
    now = build.all_of([now, case.cleared])
    entities = tuple(dict.fromkeys(filter(None, map(element_of, fields_in(now)))))
    if entities:
        yield Firing(description, entities, build.all_of([pin(BEFORE, was), now]))
    if not entities or any(isinstance(n, Clock | Held | Opaque) for n in walk(now)):
        elements = (element for _, element in case.binding)
        source = " ".join([f"policy:{case.policy}", word, *elements])
        yield Firing(description, (source,), now)


def _conflict_found(options: Yaml, _: Scope) -> Iterator[Firing]:
    kinds = tuple(map(str, as_list(options.get("kind"))))
    kind = payload(_CONFLICT, "kind")
    wanted = build.compare("in", kind, Const(kinds)) if kinds else TRUE
    variables = {"kind": pin(FIRED, kind), "event": _EVENT}
    yield Firing("a conflict is found", (_CONFLICT,), wanted, variables)
