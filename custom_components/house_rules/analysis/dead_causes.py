"""Reduces what keeps a branch from running to its smallest cause, and says it."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from ..logic.build import negate
from ..logic.formula import FALSE, TRUE, Const, Formula
from ..logic.polarity import conjuncts
from ..logic.policy import Location
from .node_edits import NodeEdit, Remedy, adding, deleting, replacing, setting
from .report.wording import listed
from .rules import Branch, Clause, Trigger, Wait, element_of, fields_read
from .solver import Solver, Undecided
from .symbolic.runs import SymbolicRun
from .symbolic.state import State

type Kind = Literal["own", "outer", "rival", "wait", "trigger", "steps"]
"""What a run needs: a branch's own condition, one on the way to it, an earlier
option's failing, a wait's not timing out, the trigger's firing, or anything else that
the steps before it ask for."""

_TURN_OFF = "automation.turn_off"


@dataclass(frozen=True, slots=True)
class Need:
    """One of the things that must hold for a run to take a branch."""

    kind: Kind
    test: Formula
    source: Clause | Branch | Wait | None = None

    @property
    def is_fixed(self) -> bool:
        """Whether it reads nothing of the home, as a test of the trigger's id does."""
        subject = self.source if isinstance(self.source, Clause | Branch) else self
        return isinstance(subject.test, Const)

    @property
    def key(self) -> Hashable:
        """What it has in common with the same need after another trigger."""
        if isinstance(self.source, Branch):
            return self.source.path
        if isinstance(self.source, Wait):
            return self.kind, id(self.source.strict)
        return self.kind, id(self.source and self.source.origin)


@dataclass(frozen=True, slots=True)
class Attempt:
    """All that a run from one trigger needs, the nearest to the branch first."""

    needs: Sequence[Need]
    trigger: Trigger | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class DeadCause:
    """Why a branch, or a whole automation, can never run."""

    #: A clause that follows "can never run:".
    why: str
    advice: str
    #: The conditions that cannot all pass.
    clauses: tuple[Clause, ...] = ()
    locations: tuple[Location | None, ...] = ()
    #: Edits that would make it run as was probably meant.
    correction: Remedy = ()


def needs_of(branch: Branch, value: Callable[[Formula], Formula]) -> Iterator[Need]:
    """Yield a branch's own conditions, and that the options before it fail."""
    yield from (Need("own", value(clause.test), clause) for clause in branch.clauses)
    rival = branch.previous
    while rival:
        yield Need("rival", negate(value(rival.test)), rival)
        rival = rival.previous


def attempt_of(run: SymbolicRun, branch: Branch | None) -> Attempt:
    """Return what a run needs to take a branch, or with none to start at all."""
    start, needs = run.path.start, list[Need]()
    if branch:
        needs += needs_of(branch, run.value)
        parent, passed = branch.parent, {TRUE, *conjuncts(branch.approach)}
        for step in reversed(start.steps[: start.steps.index(branch)]):
            if isinstance(step, Branch) and step.path == parent:
                parent = step.parent
                needs += (replace(n, kind="outer") for n in needs_of(step, run.value))
            elif (
                isinstance(step, Wait)
                and step.strict
                and passed >= {*conjuncts(step.guard)}
            ):
                needs.append(Need("wait", run.value(step.until), step))
        needs.append(Need("steps", run.value(branch.approach)))
    kind: Kind = "outer" if branch else "own"
    needs += (Need(kind, run.value(clause.test), clause) for clause in start.clauses)
    return Attempt([*needs, Need("trigger", run.fired)], start.trigger)


def cause_of(
    solver: Solver, attempts: Sequence[Attempt], branch: Branch | None = None
) -> DeadCause:
    """Return the smallest reason why all the attempts at a branch fail."""
    core = _core(solver, attempts)
    needs = [*{n.key: n for a in attempts for n in a.needs if n.key in core}.values()]
    varied = {need.key for each in attempts for need in each.needs if not need.is_fixed}
    # A test of the trigger's id only says which triggers the other needs are about.
    relevant = [each for each in attempts if not _is_turned_away(each, core - varied)]
    if relevant and any(need.source and need.key in varied for need in needs):
        needs = [need for need in needs if need.key in varied or need.kind != "own"]
    clauses = tuple(n.source for n in needs if isinstance(n.source, Clause))
    triggers = [each.trigger for each in relevant or attempts if each.trigger]
    by_trigger = _is_up_to(triggers, needs, solver)
    if waits := [need.source for need in needs if isinstance(need.source, Wait)]:
        return _after_timeout(waits[0])
    when = [*dict.fromkeys(trigger.description for trigger in triggers)]
    where = " for any of its triggers" if when[2:] else f" when {listed(when, 'or')}"
    where *= by_trigger
    if passed := listed((b.description for b in _branches(needs, "outer")), "or"):
        where += f" unless {passed} is taken"
    where += " after the steps before it" * any(n.kind == "steps" for n in needs)
    if branch and (rivals := _branches(needs, "rival")):
        outer = (n.source for n in needs if n.kind == "outer")
        return _shadowed(
            branch, rivals, where, [c for c in outer if isinstance(c, Clause)]
        )
    if not clauses:
        return DeadCause(why="no run gets that far", advice="Delete it, or move it up.")
    names = listed(
        (f"the condition {c.description}" for c in clauses), keep_repeats=True
    )
    if len(clauses) == 1:
        if not where and _can_pass(solver, clauses[0]):
            where = " after the steps before it" if branch else " at that point"
        why, advice = f"{names} is never true{where}", "Correct it, or delete it."
    else:
        why = f"{names} cannot {'all' if clauses[2:] else 'both'} be true{where}"
        advice = "Decide which is wrong, or put them under `or` if one is enough."
    are_alternatives = [need.kind for need in needs] == ["own", "own"]
    return DeadCause(
        why=why,
        advice="Decide whether the condition or the trigger is wrong."
        if by_trigger
        else advice,
        clauses=clauses,
        locations=tuple(clause.location for clause in clauses),
        correction=_either(*clauses) if are_alternatives else (),
    )


def after_switching_off(branch: Branch) -> DeadCause:
    """Return the cause for the steps after an automation has switched itself off."""
    step, advice = branch.origin, "let the run go on"
    assert isinstance(step, Mapping)
    data = step.get("data") or {}
    can_add = (
        isinstance(data, Mapping)
        and step.get("action", step.get("service")) == _TURN_OFF
    )
    return DeadCause(
        why=branch.obstacle,
        advice="Set `stop_actions: false`, or make that the last step.",
        correction=(setting(step, {"data": {**data, "stop_actions": False}}, advice),)
        if can_add
        else (),
    )


def deletion(branch: Branch) -> tuple[NodeEdit, ...]:
    """Return the edit that deletes a dead branch, if that changes nothing else."""
    node, advice = branch.origin, f"delete {branch.description} if it is not needed"
    if not isinstance(node, Mapping):
        return ()
    if branch.slot in ("else", "default"):
        return (setting(node, {}, advice, without=[branch.slot]),)
    if branch.slot == "then" and "else" in node:
        steps = {"sequence": node["else"]}
        return (replacing(node, steps, "keep only the 'else' of this 'if'"),)
    return (deleting(node, advice),) if branch.slot else ()


def _core(solver: Solver, attempts: Sequence[Attempt]) -> set[Hashable]:
    """Return a minimal set of needs that no attempt can meet, the nearest preferred."""
    needs = (need for each in attempts for need in each.needs if need.test is not TRUE)
    order = ("own", "outer", "rival", "wait", "trigger", "steps")
    keys = [
        *{need.key: None for need in sorted(needs, key=lambda n: order.index(n.kind))}
    ]
    core = {*keys}
    for key in reversed(keys):
        rest = core - {key}
        with suppress(Undecided):
            if not any(
                solver.satisfiable(*(n.test for n in each.needs if n.key in rest))
                for each in attempts
            ):
                core = rest
    return core


def _is_turned_away(attempt: Attempt, keys: set[Hashable]) -> bool:
    return any(need.key in keys and need.test is not TRUE for need in attempt.needs)


def _branches(needs: Sequence[Need], kind: Kind) -> list[Branch]:
    return [n.source for n in needs if n.kind == kind and isinstance(n.source, Branch)]


def _is_up_to(
    triggers: Sequence[Trigger], needs: Sequence[Need], solver: Solver
) -> bool:
    """Return whether the triggers are part of a cause.

    A run knows the state that has just fired its trigger, without any need of that.
    """
    sources = {source for trigger in triggers for source in trigger.sources}
    return any(
        need.kind == "trigger"
        or (
            isinstance(clause := need.source, Clause)
            and need.test is FALSE
            and any(element_of(field) in sources for field in fields_read(clause.test))
            and _can_pass(solver, clause)
        )
        for need in needs
    )


def _can_pass(solver: Solver, clause: Clause) -> bool:
    """Return whether a condition could be true in another place."""
    with suppress(Undecided):
        return solver.satisfiable(State(lambda _: None).value(clause.test))
    return True


def _after_timeout(wait: Wait) -> DeadCause:
    assert isinstance(wait.strict, Mapping)
    advice = "let the run go on when the wait times out"
    return DeadCause(
        why="it is for when the wait before it times out, but that ends the run",
        advice="Set `continue_on_timeout: true`, or delete that part.",
        locations=(wait.location,),
        correction=(setting(wait.strict, {"continue_on_timeout": True}, advice),),
    )


def _shadowed(
    branch: Branch, rivals: Sequence[Branch], when: str, given: Sequence[Clause]
) -> DeadCause:
    """Return the cause for a hidden option. `given` are conditions on the way to it."""
    first, advice = rivals[-1], "Make the earlier test narrower, or delete this part."
    names = listed((rival.description for rival in reversed(rivals)), "or")
    taken = "whenever it applies" if branch.clauses else "every time"
    passed = listed(f"the condition {clause.description}" for clause in given)
    because = f", as a run gets there only past {passed}" if given else ""
    cause = DeadCause(
        why=f"{taken}{when}, {names} is taken instead{because}",
        advice=advice,
        locations=(*(r.location for r in rivals), *(c.location for c in given)),
    )
    option = branch.origin
    if not (branch.slot == first.slot == "choose" and isinstance(option, Mapping)):
        return cause
    move = f"move {branch.description} up if it should win over {first.description}"
    moved = deleting(option, move), adding(first.origin, {**option}, move, before=True)
    return replace(cause, correction=moved)


def _either(one: Clause, other: Clause) -> tuple[NodeEdit, ...]:
    """Return the edits that put two conditions under an `or`."""
    a, b = one.origin, other.origin
    if not (isinstance(a, Mapping) and isinstance(b, Mapping)):
        return ()
    same = ("condition", "entity_id")
    if (
        any(a.get(key) != b.get(key) for key in same)
        or a.get("condition") == "template"
    ):
        return ()
    advice = "if one of the two conditions is enough, replace them with this"
    either = {"condition": "or", "conditions": [{**a}, {**b}]}
    return replacing(a, either, advice), deleting(b, advice)
