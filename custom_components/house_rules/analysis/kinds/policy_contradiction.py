"""Finds policies that cannot all be kept: ever, or whenever they all apply."""

from collections.abc import Callable, Hashable, Iterator, Sequence

from ...logic import fields as field_names
from ...logic.build import all_of, any_of, compare, known, negate
from ...logic.formula import TRUE, Const, Field, Formula
from ...logic.policy import Policy
from ...logic.rewrite import rewriter
from ..iteration import index_by
from ..report.findings import Finding, Witness
from ..report.wording import facts, listed, named, sentence, subject
from ..solver import Undecided
from ..symbolic.context import AnalysisContext, Fault
from ..symbolic.grounding import Instance
from ..symbolic.state import fields_in
from ..symbolic.witnesses import entities, states

#: The most subsets, or situations, that are tried for one cluster of policies.
MOST_TRIES = 400
#: More fields than this in one question may make the solver slow.
MANY_FIELDS = 6

_SEVERITIES = ("info", "warning", "critical")

type Group = Sequence[Instance]


def find(analysis: AnalysisContext) -> Iterator[Fault]:
    """Yield each minimal set. Drop from the analysis those that can never be kept."""
    never: dict[frozenset[str], Group] = {}
    for cluster in _clusters(analysis, analysis.instances, lambda i: i.broken):
        for group in analysis.once(_attempt, _impossible, cluster):
            never.setdefault(_ids(group), group)
    impossible = frozenset[str]().union(*never)

    clashes: dict[frozenset[str], Group] = {}
    conditional = [i for i in analysis.instances if i.policy.when is not TRUE]
    for cluster in _clusters(analysis, conditional, lambda i: i.fails):
        for group in analysis.once(_attempt, _clashing, cluster):
            clashes.setdefault(_ids(group), group)

    for ids, group in (clashes | never).items():
        if not any(
            fewer < ids for fewer in (never if ids in never else never | clashes)
        ):
            yield Fault(analysis.once(_finding, tuple(group), ids in never))
    if impossible:
        analysis.set_instances(
            [i for i in analysis.instances if i.policy.id not in impossible]
        )


def _attempt(
    analysis: AnalysisContext,
    search: Callable[[AnalysisContext, Group], Iterator[Group]],
    cluster: Group,
) -> list[Group]:
    """Return what a search finds, or has found by the time that it gives up."""
    groups: list[Group] = []
    policy = cluster[0].policy
    with analysis.attempt(
        f"whether {named(policy)} contradicts other policies", policy
    ):
        groups += search(analysis, cluster)
    return groups


def _ids(group: Group) -> frozenset[str]:
    return frozenset(instance.policy.id for instance in group)


def _clusters(
    analysis: AnalysisContext, instances: Group, part: Callable[[Instance], Formula]
) -> Iterator[Group]:
    """Group the instances that are connected by the fields that `part` reads."""
    readers = index_by(instances, lambda instance: analysis.fields(part(instance)))
    placed: set[Instance] = set()
    for first in instances:
        if first in placed or not analysis.fields(part(first)):
            continue
        cluster = [first]
        placed.add(first)
        for instance in cluster:  # It grows as neighbours are found.
            for field in analysis.fields(part(instance)):
                new = [other for other in readers.pop(field, ()) if other not in placed]
                placed.update(new)
                cluster += new
        yield tuple(cluster)


def _all_known(analysis: AnalysisContext, group: Group) -> Formula:
    return all_of(
        compare("not in", field, Const(field_names.NO_VALUE))
        if field.name == field_names.RAW_STATE
        else known(field)
        for instance in group
        for field in analysis.fields(instance.broken)
    )


def _impossible(analysis: AnalysisContext, cluster: Group) -> Iterator[Group]:
    kept = {i: negate(analysis.root.value(i.broken)) for i in cluster}
    return _minimal_sets(analysis, _all_known(analysis, cluster), kept)


def _clashing(analysis: AnalysisContext, cluster: Group) -> Iterator[Group]:
    """Yield the sets that cannot be kept in some situation in which they all apply."""
    value, solver = analysis.root.value, analysis.solver
    context = _all_known(analysis, cluster)
    when = {instance: value(instance.when) for instance in cluster}
    kept = {instance: negate(value(instance.fails)) for instance in cluster}
    for situation in _situations(analysis, context, when):
        demands = {i: all_of([when[i], kept[i]]) for i in situation}
        for group in _minimal_sets(analysis, context, demands):
            # A policy that only rules out another's `when` agrees with that one.
            applying = [context, *(when[instance] for instance in group)]
            if all(
                solver.satisfiable(
                    *applying, *(kept[i] for i in group if i is not left_out)
                )
                for left_out in group
            ):
                yield group


def _situations(
    analysis: AnalysisContext, context: Formula, when: dict[Instance, Formula]
) -> Iterator[Group]:
    """Yield the largest sets of instances that can apply at once."""
    solver = analysis.solver
    unseen: list[Formula] = [any_of(when.values())]
    if _all_possible(analysis, context, *when.values()):
        yield [*when]
        return
    while model := solver.solve(context, *unseen):
        if len(unseen) > MOST_TRIES:
            raise Undecided
        tests = {test for test in when.values() if model.value(test)}
        for test in dict.fromkeys(when.values()):
            if test not in tests and solver.satisfiable(
                context, test, *(t for t in when.values() if t in tests)
            ):
                tests.add(test)
        yield [instance for instance, test in when.items() if test in tests]
        unseen.append(any_of(test for test in when.values() if test not in tests))


def _all_possible(analysis: AnalysisContext, *formulas: Formula) -> bool:
    """Return whether some formulas can all be true.

    It first tries all similar entities in one state: that is cheap, and usually works.
    """
    whole = all_of(formulas)
    first: dict[Hashable, Field] = {}
    alike: dict[Formula, Formula] = {
        field: first.setdefault((field.name, analysis.home.domain(field)), field)
        for field in fields_in(whole)
    }
    tries = [whole]
    if len(alike) > MANY_FIELDS:
        tries.insert(0, rewriter(lambda node: alike.get(node, node))(whole))
    return any(map(analysis.solver.satisfiable, tries))


def _minimal_sets(
    analysis: AnalysisContext, context: Formula, demands: dict[Instance, Formula]
) -> Iterator[Group]:
    """Yield unsat cores, searching again without each policy of each core found."""
    if _all_possible(analysis, context, *demands.values()):
        return
    cores: list[frozenset[str]] = []
    pending, seen = [frozenset[str]()], set[frozenset[str]]()
    for without in pending:  # It grows by one set for each member of each core.
        if len(seen) > MOST_TRIES:
            raise Undecided
        core = next((core for core in cores if core.isdisjoint(without)), None)
        if core is None:
            rest = [i for i in demands if i.policy.id not in without]
            found = analysis.solver.core(context, [demands[i] for i in rest])
            if not found:
                continue
            group = [rest[index] for index in found]
            cores.append(core := _ids(group))
            yield group
        new = [more for i in sorted(core) if (more := without | {i}) not in seen]
        seen.update(new)
        pending += new


def _finding(analysis: AnalysisContext, group: Group, always: bool) -> Finding:
    home = analysis.home
    policies: list[Policy] = [*dict.fromkeys(instance.policy for instance in group)]
    fields = [*dict.fromkeys(f for i in group for f in analysis.fields(i.fails))]
    whens = [] if always else [analysis.root.value(i.when) for i in group]
    model = analysis.solver.solve(*whens)
    start = {leaf: model.value(leaf) for leaf in model.reasons(whens)} if model else {}
    situation = facts(home, start)
    names = listed(map(named, policies))
    noun, each = {1: ("policy", ""), 2: ("policies", " both")}.get(
        len(policies), ("policies", " all")
    )
    clash = f"the {noun} {names} cannot{each} be kept"
    reason = f"no value of {listed(subject(home, field) for field in fields)} will do"
    summary = sentence(f"{f'when {situation}, ' if situation else ''}{clash}: {reason}")
    return Finding(
        kind="policy_contradiction",
        summary=summary,
        certainty="certain" if model and model.certain else "possible",
        policies=tuple(policy.id for policy in policies),
        entities=entities(fields),
        locations=tuple(filter(None, (policy.location for policy in policies))),
        witness=Witness(start=states(start), lines=(summary,)),
        severity=max((policy.severity for policy in policies), key=_SEVERITIES.index),
    )
