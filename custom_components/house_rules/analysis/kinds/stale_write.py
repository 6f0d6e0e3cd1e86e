"""After a wait, an automation undoes another's newer write without looking again."""

from collections.abc import Iterator, Sequence
from itertools import islice

from ...logic.build import any_of
from ...logic.formula import FALSE, Field, Formula, walk
from ..report.findings import Finding
from ..report.wording import named, spelt, subject
from ..rules import Command, Pinned, Rule, Start, TimeMark, Wait, element_of
from ..symbolic.clashes import disputed, is_step, replaces
from ..symbolic.context import AnalysisContext, Fault, commands
from ..symbolic.runs import EntryPath, EnvironmentModel, SymbolicRun
from ..symbolic.state import State
from ..symbolic.witnesses import WitnessBuilder, entities

#: The other automations that are tried against one wait. It is the same fault with all.
MOST_RIVALS = 3


class _Interrupted(EnvironmentModel):
    """During the last wait that a run sits through, another automation runs."""

    def __init__(self, analysis: AnalysisContext, way: EntryPath) -> None:
        self._analysis, self._way = analysis, way
        self.run: SymbolicRun | None = None
        self.waits: Formula = FALSE

    def wait(self, run: SymbolicRun, index: int, wait: Wait, guard: Formula) -> State:
        if index + 1 < run.way.through:
            return super().wait(run, index, wait, guard)
        self.run = SymbolicRun(self._way, self._analysis.event(self._way, run.state))
        self.waits = guard
        state = self.run.state
        if wait.is_delay:
            return state
        written = self._analysis.writes[self._way.start]
        return state.forget(f"{run.label} {index}", lambda leaf: leaf not in written)


def find(analysis: AnalysisContext) -> Iterator[Fault]:
    """Yield a fault for each automation that waits, and each that it can undo."""
    seen = {
        frozenset(f.automations) for f in analysis.found("loop", "race", "override")
    }
    for rule in analysis.rules:
        for late, other, fields in analysis.once(_rivals, rule):
            pair = frozenset({rule.key, other.rule.key})
            with analysis.attempt(
                f"whether {named(rule)} undoes {named(other.rule)}", rule
            ):
                if pair not in seen and (
                    fault := analysis.once(_fault, late, other, fields)
                ):
                    seen.add(pair)
                    yield fault


def _rivals(
    analysis: AnalysisContext, rule: Rule
) -> list[tuple[EntryPath, EntryPath, tuple[Field, ...]]]:
    """Return a rule's waits, each with who may meanwhile set what it then sets."""
    found: list[tuple[EntryPath, EntryPath, tuple[Field, ...]]] = []
    for way in analysis.ways_of[rule]:
        for through in dict.fromkeys(t for t, _ in commands(way.start) if t):
            blind = _blind_writes(analysis, way.start, through)
            rivals = (
                (EntryPath(rule, way.start, through), other, fields)
                for other in analysis.writing(blind)
                if other.rule is not rule
                and (
                    fields := tuple(
                        f
                        for f in disputed(analysis, way.start, other.start)
                        if f in blind
                        and not any(map(is_step, analysis.writes[other.start][f]))
                    )
                )
            )
            found += islice(rivals, MOST_RIVALS)
    return found


def _blind_writes(analysis: AnalysisContext, start: Start, through: int) -> list[Field]:
    """Return what a start sets straight after a wait, without reading it first."""
    moments = {s.name for s in start.steps[through:] if isinstance(s, TimeMark)}

    def looks_at(command: Command) -> set[str]:
        return {
            element_of(field)
            for node in walk(command.guard)
            if isinstance(node, Pinned) and node.moment in moments
            for field in analysis.fields(node.reading)
        }

    return [
        write.target
        for simulation, command in commands(start)
        if simulation == through
        for looked_at in [looks_at(command)]
        for write in command.writes
        if write.entity not in looked_at and not is_step(write)
    ]


def _fault(
    analysis: AnalysisContext, way: EntryPath, other: EntryPath, fields: Sequence[Field]
) -> Fault | None:
    environment = _Interrupted(analysis, other)
    late = SymbolicRun(way, analysis.event(way), environment=environment)
    if (newer := environment.run) is None:
        return None
    clashes = replaces(late, newer, fields)
    claim = [late.starts, environment.waits, newer.starts, any_of(clashes.values())]
    if not (model := analysis.solver.solve(*claim)):
        return None
    lost = [field for field, clash in clashes.items() if model.value(clash)] or fields
    theirs, mine = (
        spelt(model.value(run.state.read(lost[0]))) for run in (newer, late)
    )
    story = WitnessBuilder(analysis.home, model, [late], lost, claim, meanwhile=newer)
    finding = Finding(
        kind="stale_write",
        summary=(
            f"While {named(late.rule)} waits, {named(newer.rule)} can set "
            f"{subject(analysis.home, lost[0])} to {theirs}. {named(late.rule)} then "
            f"sets it to {mine} without looking again."
        ),
        certainty=story.certainty,
        automations=(late.rule.key, newer.rule.key),
        entities=entities(lost),
        locations=story.locations(),
        witness=story.witness(f"what {named(newer.rule)} did is undone"),
    )
    return Fault(finding)
