"""Narrows down which automations may break a policy, without running them."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache, partial

from ...logic import fields as field_names
from ...logic.build import definitely, negate
from ...logic.formula import Const, Field, Formula, walk
from ..rules import Wait, Write, fields_read
from .context import AnalysisContext, commands, readings
from .grounding import Instance
from .runs import EntryPath
from .state import is_about


def harmful_paths(
    analysis: AnalysisContext, instance: Instance
) -> dict[EntryPath, frozenset[Field]]:
    """Return the paths that may help to break a policy, each with what it may set."""
    found: dict[EntryPath, frozenset[Field]] = {}
    fields = analysis.fields(instance.unsafe)
    harms = cache(partial(is_harmful, analysis, instance))
    for path in analysis.writing(fields):
        writes = analysis.writes[path.start]
        harmful = {
            write for field in fields for write in writes.get(field, ()) if harms(write)
        }
        targets = frozenset(write.target for write in harmful)
        reach = (t for t, step in commands(path.start) if harmful & {*step.writes})
        found |= {replace(path, through=t): targets for t in dict.fromkeys(reach)}
    return found


def may_start(
    analysis: AnalysisContext, instance: Instance, one: EntryPath, other: EntryPath
) -> bool:
    """Return whether a path may start another by setting a field of a policy."""
    facts = analysis.writes[one.start].keys() & analysis.fields(instance.unsafe)
    sources = analysis.sources(other.start)
    return any(is_about(field, sources) for field in facts) and any(
        path.start is other.start for path in analysis.followers(one.start)
    )


def is_harmful(analysis: AnalysisContext, instance: Instance, write: Write) -> bool:
    """Return whether a write's value can break a policy that another would keep."""
    if not isinstance(write.value, Const):
        return True
    written = analysis.root.set({write.target: write.value}).value(instance.unsafe)
    return analysis.solver.satisfiable(
        written, negate(analysis.root.value(instance.unsafe))
    )


def helpful_paths(analysis: AnalysisContext, instance: Instance) -> list[EntryPath]:
    """Return the paths that may set something which ends a violation."""
    root, fields = analysis.root, analysis.fields(instance.unsafe)

    @cache
    def helps(field: Field, value: Formula) -> bool:
        return not isinstance(value, Const) or analysis.solver.satisfiable(
            root.value(instance.unsafe),
            negate(definitely(root.set({field: value}).value(instance.unsafe))),
        )

    return [
        path
        for path in analysis.writing(fields)
        if any(
            helps(field, write.value)
            for field in fields
            for write in analysis.writes[path.start].get(field, ())
        )
    ]


class Suspects:
    """The paths that may help to break one instance of a policy."""

    def __init__(self, analysis: AnalysisContext, instance: Instance) -> None:
        self._analysis, self._instance = analysis, instance
        #: Each path, with the policy's fields that it may set to a harmful value.
        self.paths = analysis.once(harmful_paths, instance)
        self._known = {path: _known(analysis, path) for path in self.paths}
        self._harmless = _harmless_states(analysis, instance) if self.paths else {}

    def may_suffice(self, paths: Iterable[EntryPath]) -> bool:
        """Return whether what some paths set or check may be enough to break it.

        It is not if the policy is sure to hold for some choice of the other states.
        """
        known = {field for path in paths for field in self._known[path]}
        rest = {f: state for f, state in self._harmless.items() if f not in known}
        unsafe = self._analysis.root.set(rest).value(self._instance.unsafe)
        return self._analysis.solver.satisfiable(unsafe)


def _known(analysis: AnalysisContext, path: EntryPath) -> frozenset[Field]:
    """Return the fields that a path sets or checks."""
    start = path.start
    awaited = fields_read(*(s.until for s in start.steps if isinstance(s, Wait)))
    read = (f for each in (*readings(start), *awaited) for f in analysis.fields(each))
    return frozenset([*read, *analysis.writes[start]])


def _harmless_states(
    analysis: AnalysisContext, instance: Instance
) -> dict[Field, Formula]:
    """Return, for a policy's entities, a state that is unlikely to help break it."""
    mentioned = {*walk(instance.unsafe)}
    harms = cache(partial(is_harmful, analysis, instance))
    found: dict[Field, Formula] = {}
    for field in analysis.fields(instance.unsafe):
        if field.name == field_names.RAW_STATE:
            states = map(Const, analysis.home.domain(field).states or ())
            harmful = {
                write.value
                for path in analysis.writing([field])
                for write in analysis.writes[path.start][field]
                if harms(write)
            }
            ranked = sorted(states, key=lambda s: (s in harmful, s in mentioned))
            if ranked:
                found[field] = ranked[0]
    return found
