"""The monitor's promise, written as plainly as it can be.

After every change and every second, evaluate every binding of the policy as the user
wrote it. Nothing here is shared with the monitor but `logic.meaning`.
"""

from datetime import UTC, datetime
from itertools import product

from custom_components.house_rules.logic.formula import (
    TRUE,
    AtLeast,
    Const,
    Field,
    Held,
    Sum,
    free_variables,
    walk,
)
from custom_components.house_rules.logic.meaning import evaluate


class Oracle:
    """Needs every change, duration and deadline to fall on a whole second."""

    def __init__(self, policy, now, records, sets):
        self.policy, self.now, self.born = policy, now, now
        self.records = dict(records)
        self.sets = {over: set(members) for over, members in sets.items()}
        self.windows = dict(self._windows_in(policy.formulas, dict(policy.variables)))
        self.last = {}  # (held, ids): its body's value until now
        self.spoilt = {}  # (held, ids, value): when the body last had that value
        self.since, self.open, self.episodes = {}, {}, []
        self._check()

    def _windows_in(self, nodes, scope):
        for node in nodes:
            inner = scope
            if isinstance(node, AtLeast | Sum):
                inner = {**scope, node.variable: node.over}
            yield from self._windows_in(node.children, inner)
            if isinstance(node, Held):
                yield node, {name: scope[name] for name in sorted(free_variables(node))}

    def field(self, element, name):
        return self.records.get(element, {}).get(name)

    def members(self, over):
        return self.sets[over]

    def clock(self, unit):
        moment = datetime.fromtimestamp(self.now, UTC)
        readings = {"timestamp": self.now, "time": self.now % 86_400}
        return readings[unit] if unit in readings else getattr(moment, unit)

    def recall(self, node, binding):
        ids = tuple(binding[name] for name in self.windows[node])
        for value in (False, None):
            if self.spoilt.get((node, ids, value), -1e18) > self.now - node.seconds:
                return value
        return True

    def advance(self, now):
        while self.now < now:
            self.now += 1
            self._check()

    def change(self, now, records, joins=(), leaves=()):
        self.advance(now)
        self.records = {e: r for e, r in (self.records | records).items() if r}
        for over, element in joins:
            self.sets[over].add(element)
        for over, element in leaves:
            self.sets[over].remove(element)
        nodes = list(walk(*self.policy.formulas))
        read = {over for _, over in self.policy.variables}
        read |= {node.over for node in nodes if isinstance(node, AtLeast | Sum)}
        named = {node.element for node in nodes if isinstance(node, Field)}
        self._check(
            removal=any(over in read for over, _ in leaves)
            or any(r is None and Const(e) in named for e, r in records.items())
        )

    def _remember(self):
        for node, scope in self.windows.items():
            last = self.last.get(node, {})
            values = {
                ids: evaluate(node.body, self, dict(zip(scope, ids, strict=True)))
                for ids in product(*map(self.members, scope.values()))
            }
            for ids in {*last, *values}:
                for value in (last.get(ids), values.get(ids)):
                    self.spoilt[node, ids, value] = self.now
            self.last[node] = values

    def _check(self, removal=False):
        self._remember()
        policy, names = self.policy, [name for name, _ in self.policy.variables]
        bindings = set(policy.bindings(self.members))
        for ids in bindings | set(self.since) | set(self.open):
            binding = dict(zip(names, ids, strict=True))
            broken = cleared = None
            if ids in bindings:
                broken = evaluate(policy.broken, self, binding)
                cleared = evaluate(policy.clear_when or TRUE, self, binding)
            if broken:
                if self.now >= self.since.setdefault(ids, self.now) + policy.delay:
                    self.open.setdefault(ids, self.now)
                continue
            self.since.pop(ids, None)
            if ids in self.open and cleared is not False:
                reason = "unknown" if None in (broken, cleared) else "restored"
                reason = "removed" if removal else reason
                self.episodes.append((ids, self.open.pop(ids), self.now, reason))

    def result(self):
        still_open = [(ids, start, None, None) for ids, start in self.open.items()]
        return sorted(self.episodes + still_open, key=repr)
