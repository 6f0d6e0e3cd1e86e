"""Our own triggers: a policy is broken or restored, or a conflict is found."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from ...analysis.rules import BEFORE, FIRED, element_of, payload, pin
from ...analysis.symbolic.state import fields_in
from ...const import EVENT_CONFLICT
from ...logic import build
from ...logic.formula import TRUE, Clock, Const, Formula, Opaque, Temporal, walk
from ...model.configuration import Yaml
from ...model.yaml_values import as_list
from ..automation_syntax import POLICY_BROKEN, POLICY_RESTORED
from ..context.policy_instances import BoundPolicy, GroundedPolicies
from ..jinja.scope import Scope
from ..jinja.symbols import Symbol
from .firing import Firing

_CONFLICT = f"event:{EVENT_CONFLICT}"
_EVENT = pin(FIRED, Opaque("value", "{{ trigger.event }}", (), ()))


def policy_triggers(
    policies: GroundedPolicies,
) -> dict[str, Callable[[Yaml, Scope], Iterable[Firing]]]:
    """Return the translator of each of these triggers, for `Scope.triggers`."""
    return {
        POLICY_BROKEN: partial(_for_each_binding, policies, "broken", _broken),
        POLICY_RESTORED: partial(_for_each_binding, policies, "restored", _restored),
        "house_rules.conflict_found": _conflict_found,
    }


def _for_each_binding(
    policies: GroundedPolicies,
    word: str,
    firings: Callable[[BoundPolicy], Iterable[Firing]],
    options: Yaml,
    _: Scope,
) -> Iterator[Firing]:
    severities = as_list(options.get("severity"))
    followed = policies.bound(options.get("policy"))
    followed = [b for b in followed if not severities or b.severity in severities]
    for bound in followed:
        variables: dict[str, Symbol] = {
            **_variables(f"policy:{bound.policy}"),
            "policy": Const(bound.policy),
            "severity": Const(bound.severity),
            "binding": {name: Const(element) for name, element in bound.binding},
        }
        yield from (replace(firing, variables=variables) for firing in firings(bound))
    if not followed:  # That is no mistake: it is ready for a policy that is to come.
        wanted = map(str, (*severities, *as_list(options.get("policy"))))
        source = " ".join([f"policy: {word}", *wanted])
        variables = _variables(source, "severity")
        yield Firing(f"a policy is {word}", (source,), TRUE, variables)


def _variables(source: str, *unknown: str) -> dict[str, Symbol]:
    """Return what a policy's formula does not decide, such as people's answers."""
    keys = ("acknowledged", "snoozed_until", *unknown)
    return {"event": _EVENT, **{k: pin(FIRED, payload(source, k)) for k in keys}}


def _broken(bound: BoundPolicy) -> Iterator[Firing]:
    broken = build.definitely(bound.broken)
    for firing in _firings(bound, "broken", build.negate(broken), broken):
        yield replace(firing, hold=bound.delay, breach_of=bound.policy)


def _restored(bound: BoundPolicy) -> Iterator[Firing]:
    kept = build.definitely(build.negate(bound.broken))
    return _firings(bound, "restored", bound.is_open, kept)


def _firings(
    bound: BoundPolicy, word: str, was: Formula, now: Formula
) -> Iterator[Firing]:
    """Yield a firing for a change of its entities, and one for any other cause.

    The instant at which the clock breaks or restores a policy is not worked out, so
    that is modelled as an event of its own.
    """
    description = f"the policy {bound.name} is {word}"
    now = build.all_of([now, bound.cleared])
    entities = tuple(dict.fromkeys(filter(None, map(element_of, fields_in(now)))))
    if entities:
        yield Firing(description, entities, build.all_of([pin(BEFORE, was), now]))
    if not entities or any(isinstance(n, Clock | Temporal | Opaque) for n in walk(now)):
        elements = (element for _, element in bound.binding)
        source = " ".join([f"policy:{bound.policy}", word, *elements])
        yield Firing(description, (source,), now)


def _conflict_found(options: Yaml, _: Scope) -> Iterator[Firing]:
    kinds = tuple(map(str, as_list(options.get("kind"))))
    kind = payload(_CONFLICT, "kind")
    wanted = build.compare("in", kind, Const(kinds)) if kinds else TRUE
    variables = {"kind": pin(FIRED, kind), "event": _EVENT}
    yield Firing("a conflict is found", (_CONFLICT,), wanted, variables)
