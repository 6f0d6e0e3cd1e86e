"""Shows the faults that have one cause as one finding."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from ..iteration import index_by, reachable
from ..report.wording import listed, named
from ..symbolic.context import Fault


def folded(
    faults: Sequence[Fault], causes: Callable[[Fault], Iterable[Hashable]]
) -> Iterator[Fault]:
    """Yield faults, with only the first shown of any that share a cause."""
    shown = [fault for fault in faults if fault.finding.shown_by_default]
    keys = [[fault.finding.id, *causes(fault)] for fault in shown]
    having = index_by(range(len(shown)), keys.__getitem__)
    done: set[int] = set()
    for first in range(len(shown)):
        if first not in done:
            group = sorted(
                reachable([first], lambda n: (m for k in keys[n] for m in having[k]))
            )
            done.update(group)
            yield from _as_one([shown[n] for n in group])
    yield from (fault for fault in faults if not fault.finding.shown_by_default)


def _as_one(faults: Sequence[Fault]) -> Iterator[Fault]:
    """Yield the first fault with the runs of all, so that its fix covers them."""
    first, *others = sorted(faults, key=lambda f: sorted(f.finding.automations))
    finding = first.finding
    more = {
        run.rule: run
        for fault in others
        for run in fault.runs
        if run.rule.key not in finding.automations
    }
    if more:
        summary = f"{finding.summary} The same goes for {listed(map(named, more))}."
        commands = (command for fault in faults for command in fault.commands)
        first = Fault(
            replace(finding, summary=summary),
            (*first.runs, *more.values()),
            tuple(dict.fromkeys(commands)),
        )
    yield first
    for fault in others:
        cause = None if fault.finding.id == finding.id else finding.id
        yield replace(fault, finding=replace(fault.finding, same_cause_as=cause))
