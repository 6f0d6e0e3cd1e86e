"""Proposes edits that are worth trying against a fault, the most promising first."""

from collections.abc import Iterator, Mapping, Sequence

from ...logic import fields
from ...logic.build import all_of, any_of, negate
from ...logic.formula import Const, Field, Formula, walk
from ...logic.functions import number
from ...logic.rewrite import rewriter
from ..node_edits import NodeEdit, Remedy
from ..priorities import Priorities
from ..rules import Command, Rule, Write, element_of
from ..symbolic.context import AnalysisContext, Fault, present_tests
from ..symbolic.runs import SymbolicRun
from ..symbolic.state import fields_in
from ..symbolic.suspects import is_harmful
from .edits import Edit, GuardEdit, Rewrite, Substitution, UndoFirstEdit

#: The most instances of a policy that one proposed condition covers.
MOST_INSTANCES = 12
#: The most automations that one fix gives a plain condition each.
MOST_RUNS = 12


def proposals(
    analysis: AnalysisContext, fault: Fault, priorities: Priorities
) -> Iterator[Sequence[Edit]]:
    """Yield sets of edits. Only automations of the lowest priority have to yield."""
    finding, runs = fault.finding, fault.runs
    lowest = min((priorities.of(run.rule) for run in runs), default=0)
    yielding = [run for run in runs if priorities.of(run.rule) == lowest]
    for remedy in filter(None, fault.remedies):
        yield [*_edits(analysis.by_key[finding.automations[0]], remedy)]
    if finding.kind == "joint_violation" and len(yielding) < len(runs):
        winners = (run for run in runs if run not in yielding)
        first = [
            edit
            for run in winners
            for edit in _undo_first(analysis, fault, run, yielding)
        ]
        for guards in _guards(analysis, fault, yielding):
            yield [*guards, *first]
    if finding.policies and runs:
        yield from _guards(analysis, fault, runs)
    elif len({run.rule for run in runs}) > 1:
        yield from ([_defer_to_others(analysis, fault, run)] for run in yielding)
    if finding.kind in ("violation", "joint_violation", "loop"):
        for run in yielding:
            yield from ([edit] for edit in _other_values(analysis, fault, run))


def _edits(rule: Rule, remedy: Remedy) -> Iterator[Edit]:
    if changes := tuple(each for each in remedy if isinstance(each, NodeEdit)):
        yield Rewrite(rule, changes)
    for old, new in dict.fromkeys(each for each in remedy if isinstance(each, tuple)):
        yield Substitution(rule, (), old, new)


def _commands(fault: Fault, run: SymbolicRun) -> list[Command]:
    """Return those of a fault's commands that a run may carry out."""
    steps = (effect.step for effect in run.effects)
    return [s for s in steps if isinstance(s, Command) and s in fault.commands]


def _writes(fault: Fault, run: SymbolicRun) -> Mapping[Write, Command]:
    """Return a run's writes to the entities of a fault, each with its command."""
    return {
        write: effect.step
        for effect in run.effects
        if isinstance(effect.step, Command)
        for write in effect.step.writes
        if write.entity in fault.finding.entities
    }


def _steps(analysis: AnalysisContext, fault: Fault, run: SymbolicRun) -> list[object]:
    """Return the steps with which a run contributes to a fault."""
    commands = _commands(fault, run)
    harmful = [command for command in commands if _does_harm(analysis, fault, command)]
    return [*{id(each.origin): each.origin for each in harmful or commands}.values()]


def _does_harm(analysis: AnalysisContext, fault: Fault, command: Command) -> bool:
    """Return whether a command can break a fault's policy, and not just keep it."""
    return any(
        is_harmful(analysis, instance, write)
        for write in command.writes
        for instance in analysis.concerns.get(write.target, ())
        if instance.policy.id in fault.finding.policies
    )


def _guards(
    analysis: AnalysisContext, fault: Fault, runs: Sequence[SymbolicRun]
) -> Iterator[list[GuardEdit]]:
    """Yield sets of guards that stop some runs from breaking a policy.

    Asking `house_rules.allows` is no cure for a run that it would always refuse.
    """
    if fault.finding.kind != "violation":
        yield [GuardEdit(run.rule, _steps(analysis, fault, run)) for run in runs]
    if len(runs) <= MOST_RUNS:
        yield [_keep_policy(analysis, fault, run) for run in runs]


def _keep_policy(
    analysis: AnalysisContext, fault: Fault, run: SymbolicRun
) -> GuardEdit:
    """Return a guard that the policy will still hold once a run has written."""
    written: dict[Formula, Formula] = {
        write.target: write.value
        for command in _commands(fault, run)
        for write in command.writes
    }
    instances = {
        instance: None
        for field in written
        if isinstance(field, Field)
        for instance in analysis.concerns.get(field, ())
        if instance.policy.id in fault.finding.policies
    }
    as_written = rewriter(lambda node: written.get(node, node))
    broken = (
        as_written(each.broken)
        if written.keys() & fields_in(each.broken)
        else analysis.root.set(written).value(each.broken)
        for each in [*instances][:MOST_INSTANCES]
    )
    return GuardEdit(run.rule, _steps(analysis, fault, run), negate(any_of(broken)))


def _undo_first(
    analysis: AnalysisContext,
    fault: Fault,
    run: SymbolicRun,
    yielding: Sequence[SymbolicRun],
) -> Iterator[UndoFirstEdit]:
    """Yield edits with which a run first undoes the writes of those that yield."""
    for other in yielding:
        for write, command in _writes(fault, other).items():
            if (
                command in fault.commands
                and write.field == fields.RAW_STATE
                and isinstance(write.value, Const)
            ):
                steps = _steps(analysis, fault, run)
                yield UndoFirstEdit(run.rule, steps, write.entity, write.value.value)


def _defer_to_others(
    analysis: AnalysisContext, fault: Fault, run: SymbolicRun
) -> GuardEdit:
    """Return a guard that the other runs of a fault are not about to act."""
    written = {
        field for each in fault.runs for field in analysis.writes[each.path.start]
    }
    own = {*_circumstances(fault, run)}
    theirs = (
        test
        for other in fault.runs
        if other.rule is not run.rule
        for test in _circumstances(fault, other)
        if test not in own and written.isdisjoint(analysis.fields(test))
    )
    return GuardEdit(run.rule, _steps(analysis, fault, run), negate(all_of(theirs)))


def _circumstances(fault: Fault, run: SymbolicRun) -> list[Formula]:
    steps = (step for step in run.path.start.steps if step in fault.commands)
    return present_tests(run.path.start, steps)


def _other_values(
    analysis: AnalysisContext, fault: Fault, run: SymbolicRun
) -> Iterator[Substitution]:
    """Yield edits that move a written number to a nearby threshold, or just past it."""
    for write, command in _writes(fault, run).items():
        old = number(write.value.value) if isinstance(write.value, Const) else None
        if old is None or write.incidental or command not in fault.commands:
            continue
        tests = [each.broken for each in analysis.concerns.get(write.target, ())]
        tests += [
            path.trigger.fires
            for path in analysis.listeners.get(element_of(write.target), ())
            if path.rule is not run.rule or len(fault.finding.automations) == 1
        ]
        limits = {
            node.value
            for node in walk(*tests)
            if isinstance(node, Const) and type(node.value) in (int, float)
        }
        nearest = sorted(
            filter(None, map(number, limits - {old})), key=lambda n: abs(n - old)
        )
        for limit in nearest[:2]:
            for new in (limit, limit + (1 if limit > old else -1)):
                yield Substitution(run.rule, [command.origin], old, new)
