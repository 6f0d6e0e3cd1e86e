"""The monitor's promise, written as plainly as it can be.

After every change and every second, evaluate every binding of the policy as the user
wrote it. Nothing here is shared with the monitor but `logic.meaning`, and the choice
of the pairs that need a history.
"""

from datetime import UTC, datetime
from itertools import product

from custom_components.house_rules.logic import build
from custom_components.house_rules.logic.formula import (
    TRUE,
    After,
    And,
    Apply,
    AtLeast,
    Bounded,
    Const,
    Field,
    Held,
    IfElse,
    Known,
    Or,
    Sum,
    Temporal,
    Var,
    free_variables,
    walk,
)
from custom_components.house_rules.logic.functions import number
from custom_components.house_rules.logic.meaning import evaluate, reaches, total
from custom_components.house_rules.logic.rewrite import rebuild
from custom_components.house_rules.monitor.windows.signals import guard_of

from .window_oracle import bounds, latched, within

NEVER = -1e18


def scoped(nodes, scope):
    """Yield every node, with the sets of the variables around it."""
    for node in nodes:
        inner = scope
        if isinstance(node, AtLeast | Sum):
            inner = {**scope, node.variable: node.over}
        if not as_field(node):
            yield from scoped(node.children, inner)
        yield node, scope


def as_field(node):
    """Return the field that a node reads, as it is or as a number."""
    match node:
        case Field():
            return node
        case Apply("number", (Field() as field,)):
            return field
    return None


def reading(node):
    return as_field(node).name, isinstance(node, Apply)


def has_a_fallback(field, formulas):
    for node in walk(*formulas):
        match node:
            case IfElse(Known(), _, other) if field in walk(other):
                return True
            case Known(tested) if tested is field or (
                isinstance(tested, Apply) and field in tested.children
            ):
                return True
    return False


STATE = ("state", False)


class Oracle:
    """Needs every change, duration and deadline to fall on a whole second."""

    def __init__(self, policy, now, records, sets):
        self.policy, self.now, self.step = policy, now, 0
        self.records = dict(records)
        self.sets = {over: set(members) for over, members in sets.items()}
        nodes = list(scoped(policy.formulas, dict(policy.variables)))
        self.windows = {
            node: {
                name: scope[name]
                for name in sorted(set().union(*map(free_variables, node.bodies)))
            }
            for node, scope in nodes
            if isinstance(node, Temporal)
        }
        self.logs = {}  # (statistic or after, ids): the time and its bodies' values
        self.losable = set(self._losable(nodes))
        self.had, self.lost_at = {}, {}  # by element and reading
        self.last = {}  # (held, ids): its body's value until now
        self.last_had = {}  # (held, ids, value): when the body last had that value
        self.interrupted = {}  # (held, ids): the time and the step before the loss
        self.since, self.open, self.episodes = {}, {}, []
        self._check()

    def _losable(self, nodes):
        """Yield each reading that can drop out, with its set or its element."""
        for node, scope in nodes:
            if (field := as_field(node)) and field.name != "area":
                owner = field.element
                source = scope[owner.name] if isinstance(owner, Var) else owner
                yield source, STATE
                if not has_a_fallback(field, self.policy.formulas):
                    yield source, reading(node)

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
        log = self.logs.get((node, ids), [(self.now, *[None] * len(node.bodies))])
        if isinstance(node, After):
            return latched(log)
        if isinstance(node, Bounded):
            low, high = bounds(node.statistic, node.span, log, self.now)
            return within(low, high, node.side, evaluate(node.limit, self, binding))
        for value in (False, None):
            is_now = self.last[node].get(ids) is value
            if (
                is_now
                or self.last_had.get((node, ids, value), NEVER)
                > self.now - node.seconds
            ):
                return value
        return None if (node, ids) in self.interrupted else True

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

    def why(self, node, binding, since):
        """Return a value, or if it is unknown the set of causes.

        No default stands in for a reading that has been lost since a step.
        """

        def unknowns(values):
            return set().union(*(v for v in values if isinstance(v, set)))

        def plain(values):
            return [None if isinstance(v, set) else v for v in values]

        if as_field(node):
            return self._why_missing(node, binding, since)
        if isinstance(node, Temporal):
            return self._why_window(node, binding, since)
        if isinstance(node, AtLeast | Sum):
            members = self.members(node.over)
            parts = [
                self.why(node.body, binding | {node.variable: m}, since)
                for m in members
            ]
        else:
            parts = [self.why(child, binding, since) for child in node.children]
        match node:
            case Known():
                lost = "lost" in unknowns(parts)
                return parts[0] if lost else not unknowns(parts)
            case IfElse():
                return unknowns(parts[:1]) or parts[1 if parts[0] else 2]
            case And() | Or() | AtLeast():
                count = (
                    len(parts) if isinstance(node, And) else getattr(node, "count", 1)
                )
                value = reaches(count, plain(parts))
            case Sum():
                value = total(plain(parts))
            case _:
                value = evaluate(
                    rebuild(node, [*map(Const, plain(parts))]), self, binding
                )
        return (unknowns(parts) or {"error"}) if value is None else value

    def _why_missing(self, node, binding, since):
        if (value := evaluate(node, self, binding)) is not None:
            return value
        element = evaluate(as_field(node).element, self, binding)
        if as_field(node).name == "area" or element not in self.records:
            return {"absent"}
        lacks = {reading(node)} & {each for _, each in self.losable}
        lacks |= {STATE} if self.field(element, "state") is None else set()
        if any(self.lost_at.get((element, each), 0) > since for each in lacks):
            return {"lost"}
        return {"dead" if lacks else "absent"}

    def _why_window(self, node, binding, since):
        if (
            node,
            tuple(binding[name] for name in self.windows[node]),
        ) in self.interrupted:
            return {"lost"}
        if (value := self.recall(node, binding)) is not None:
            return value
        if isinstance(node, Bounded):
            limit = self.why(node.limit, binding, since)
            if isinstance(limit, set):
                return limit
        bodies = [self.why(body, binding, since) for body in node.bodies]
        causes = set().union(*(each for each in bodies if isinstance(each, set)))
        if "dead" in causes and not isinstance(node, Held):
            return {"lost"}
        return causes or {"early"}

    def _awaits(self, outcome):
        return isinstance(outcome, set) and bool(outcome & {"lost", "early"})

    def _note_losses(self):
        had = {}
        for source, (name, numeric) in self.losable:
            for e in [source.value] if isinstance(source, Const) else self.sets[source]:
                node = Field(Const(e), name)
                node = build.apply("number", node) if numeric else node
                had[e, (name, numeric)] = evaluate(node, self, {}) is not None
        self.lost_at = {
            key: self.step if self.had.get(key) else self.lost_at.get(key, 0)
            for key, has in had.items()
            if not has
        }
        self.had = had

    def _log(self, node, scope):
        guard = guard_of(node, scope, self.policy)
        present = {*product(*map(self.members, scope.values()))}
        for ids in present | {ids for each, ids in self.logs if each is node}:
            binding = dict(zip(scope, ids, strict=True))
            values = [None] * len(node.bodies)
            if ids in present and evaluate(guard, self, binding):
                values = [evaluate(body, self, binding) for body in node.bodies]
            if isinstance(node, Bounded):
                values = map(number, values)
            log = self.logs.setdefault((node, ids), [])
            if not log or log[-1][1:] != (values := tuple(values)):
                log.append((self.now, *values))

    def _remember(self):
        for node, scope in self.windows.items():
            if not isinstance(node, Held):
                self._log(node, scope)
                continue
            last = self.last.get(node, {})
            values = {
                ids: evaluate(node.body, self, dict(zip(scope, ids, strict=True)))
                for ids in product(*map(self.members, scope.values()))
            }
            self.last[node] = values
            for ids in {*last, *values}:
                gap = self.interrupted.pop((node, ids), None)
                value, binding = values.get(ids), dict(zip(scope, ids, strict=True))
                if not gap:
                    self.last_had[node, ids, last.get(ids)] = self.now
                if not gap and last.get(ids) and not value:
                    gap = self.now, self.step - 1
                if not gap:
                    continue
                if ids not in values or (
                    value and self.now - gap[0] > node.seconds / 2
                ):
                    self.last_had[node, ids, None] = self.now
                elif not value and self._awaits(self.why(node.body, binding, gap[1])):
                    self.interrupted[node, ids] = gap

    def _check(self, removal=False):
        self.step += 1
        self._note_losses()
        self._remember()
        policy, names = self.policy, [name for name, _ in self.policy.variables]
        bindings = set(policy.bindings(self.members))
        uncleared = build.negate(policy.clear_when or TRUE)
        for ids in bindings | set(self.since):
            binding = dict(zip(names, ids, strict=True))
            goes_on = build.any_of([policy.broken, *[uncleared] * (ids in self.open)])
            if ids in bindings and evaluate(goes_on, self, binding):
                began, _ = self.since.setdefault(ids, (self.now, self.step))
                if self.now >= began + policy.delay:
                    self.open.setdefault(ids, self.now)
            elif ids in self.since:
                outcome = ids in bindings and self.why(
                    goes_on, binding, self.since[ids][1]
                )
                if not self._awaits(outcome):
                    self._end(ids, outcome, removal)

    def _end(self, ids, outcome, removal):
        del self.since[ids]
        if ids in self.open:
            is_unknown = isinstance(outcome, set) and outcome & {"absent", "error"}
            reason = "removed" if removal else "unknown" if is_unknown else "restored"
            self.episodes.append((ids, self.open.pop(ids), self.now, reason))

    def result(self):
        still_open = [(ids, start, None, None) for ids, start in self.open.items()]
        return sorted(self.episodes + still_open, key=repr)
