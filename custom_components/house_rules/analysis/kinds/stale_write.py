"""Finds automations that, after a wait, undo another's newer write without checking."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from ...logic.build import any_of, negate
from ...logic.formula import FALSE, TRUE, Field, Formula
from ...logic.polarity import conjuncts
from ..report.wording import named, subject, value_of
from ..rules import Command, Rule, TriggerPath, Wait, element_of
from ..symbolic.clashes import disputed, is_step, replaces
from ..symbolic.context import AnalysisContext, Fault, commands
from ..symbolic.runs import EntryPath, EnvironmentModel, SymbolicRun
from ..symbolic.state import State
from ..symbolic.witnesses import WitnessBuilder

#: The most other automations tried against one wait. All would show the same fault.
MOST_RIVALS = 3


class _InterruptingEnvironment(EnvironmentModel):
    """An environment in which another automation runs during a run's last wait."""

    def __init__(self, analysis: AnalysisContext, path: EntryPath) -> None:
        self._analysis, self._path = analysis, path
        self.run: SymbolicRun | None = None
        self.waits: Formula = FALSE

    def wait(self, run: SymbolicRun, index: int, wait: Wait, guard: Formula) -> State:
        if index + 1 < run.path.through:
            return super().wait(run, index, wait, guard)
        self.run = SymbolicRun(self._path, self._analysis.event(self._path, run.state))
        self.waits = guard
        state = self.run.state
        if wait.is_delay:
            return state
        written = self._analysis.writes[self._path.start]
        return state.forget(f"{run.label} {index}", lambda leaf: leaf not in written)


def find(analysis: AnalysisContext) -> Iterator[Fault]:
    """Yield a fault for each automation that waits, and each that it can undo."""
    earlier = analysis.found("loop", "race", "override", "stale_write")
    seen = {frozenset(finding.automations) for finding in earlier}
    for rule in analysis.rules:
        for late, other, fields in analysis.once(_rivals, rule):
            pair = frozenset({rule.key, other.rule.key})
            if pair not in seen and (
                fault := analysis.once(_attempt, late, other, fields)
            ):
                seen.add(pair)
                yield fault


def _rivals(
    analysis: AnalysisContext, rule: Rule
) -> list[tuple[EntryPath, EntryPath, tuple[Field, ...]]]:
    """Return a rule's paths past a wait, each with a rival and the fields both set."""
    found: list[tuple[EntryPath, EntryPath, tuple[Field, ...]]] = []
    for path in analysis.paths_of[rule]:
        for through in dict.fromkeys(t for t, _ in commands(path.start) if t):
            blind = _blind_writes(analysis, path.start, through)
            rivals = (
                (EntryPath(rule, path.start, through), other, fields)
                for other in analysis.writing(blind)
                if other.rule is not rule
                and (
                    fields := tuple(
                        f
                        for f in disputed(analysis, path.start, other.start)
                        if f in blind
                        and f in analysis.once(_prompt_writes, other.start)
                        and not any(map(is_step, analysis.writes[other.start][f]))
                    )
                )
            )
            found += islice(rivals, MOST_RIVALS)
    return found


def _blind_writes(
    analysis: AnalysisContext, start: TriggerPath, through: int
) -> list[Field]:
    """Return what a start sets straight after a wait, without reading it first."""
    wait, *rest = start.steps[through - 1 :]
    return [
        write.target
        for reach, command in commands(start)
        if reach == through and not _are_exclusive(wait.guard, command.guard)
        for looked_at in [{*map(element_of, analysis.reread(rest, command.guard))}]
        for write in command.writes
        if write.entity not in looked_at and not is_step(write)
    ]


def _prompt_writes(_analysis: AnalysisContext, start: TriggerPath) -> set[Field]:
    """Return what a start may set without having waited."""
    waits: list[set[Formula]] = []
    fields: set[Field] = set()
    for step in start.steps:
        if isinstance(step, Wait):
            waits.append({*conjuncts(step.guard)} - {TRUE})
        elif isinstance(step, Command) and step.writes:
            tests = {*conjuncts(step.guard)}
            if not any(map(tests.issuperset, waits)):
                fields.update(write.target for write in step.writes)
    return fields


def _are_exclusive(one: Formula, other: Formula) -> bool:
    """Return whether two guards plainly contradict, as a choice's options do."""
    tests = {*conjuncts(one), *conjuncts(other)}
    return any(tests.issuperset(conjuncts(negate(test))) for test in tests)


def _attempt(
    analysis: AnalysisContext,
    path: EntryPath,
    other: EntryPath,
    fields: Sequence[Field],
) -> Fault | None:
    question = f"whether {named(path.rule)} undoes {named(other.rule)}"
    with analysis.attempt(question, path.rule):
        return _fault(analysis, path, other, fields)
    return None


def _fault(
    analysis: AnalysisContext,
    path: EntryPath,
    other: EntryPath,
    fields: Sequence[Field],
) -> Fault | None:
    environment = _InterruptingEnvironment(analysis, other)
    late = SymbolicRun(path, analysis.event(path), environment=environment)
    if (newer := environment.run) is None:
        return None
    clashes = replaces(late, newer, fields)
    claim = [late.starts, environment.waits, newer.starts, any_of(clashes.values())]
    if not (model := analysis.solver.solve(*claim)):
        return None
    lost = [field for field, clash in clashes.items() if model.value(clash)] or fields
    theirs, mine = (
        value_of(lost[0], model.value(run.state.read(lost[0]))) for run in (newer, late)
    )
    builder = WitnessBuilder(analysis.home, model, [late], lost, claim, meanwhile=newer)
    summary = (
        f"While {named(late.rule)} waits, {named(newer.rule)} can set "
        f"{subject(analysis.home, lost[0])} to {theirs}. {named(late.rule)} then "
        f"sets it to {mine} without looking again."
    )
    ending = f"what {named(newer.rule)} did is undone"
    finding = builder.finding(
        "stale_write", (late.rule.key, newer.rule.key), summary, ending
    )
    return Fault(replace(finding, on_request=True))
