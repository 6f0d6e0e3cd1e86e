"""What a pretended change begins or makes worse, against a plain oracle."""

from random import Random

from custom_components.house_rules.logic.formula import (
    And,
    AtLeast,
    Clock,
    Compare,
    Held,
    IfElse,
    Not,
    Or,
    walk,
)
from custom_components.house_rules.logic.meaning import evaluate
from custom_components.house_rules.monitor.calendar import Calendar
from custom_components.house_rules.monitor.episodes import MOST_FACTS
from custom_components.house_rules.monitor.forecast import Forecast, Proposal

from .generate import ELEMENTS, SETS, START, random_policy
from .variants import DirectMonitor


class World:
    def __init__(self, records, sets):
        self.records, self.sets = records, sets

    def field(self, element, name):
        return self.records[element].get(name)

    def members(self, over):
        return self.sets[over]


def sign(number):
    return (number > 1e-9) - (number < -1e-9)


def trend(test, outcome, binding, worlds):
    """Return 1 if a test has an outcome newly or more, and -1 for the reverse."""

    def values(node, binding=binding):
        return [evaluate(node, world, binding) for world in worlds]

    def joined(trends, needs_all):
        trends = set(trends) - {0}
        return sum(trends) if needs_all else max(trends, default=0)

    had, has = (value is not None and bool(value) == outcome for value in values(test))
    if not (had and has):
        return has - had
    match test:
        case Not(operand):
            return trend(operand, not outcome, binding, worlds)
        case And(parts) | Or(parts):
            trends = (trend(part, outcome, binding, worlds) for part in parts)
            return joined(trends, isinstance(test, And) == outcome)
        case AtLeast(count, variable, over, body):
            cases = [{**binding, variable: e} for e in worlds[0].members(over)]
            if count == 1:
                trends = (trend(body, outcome, case, worlds) for case in cases)
                return joined(trends, not outcome)
            pairs = [values(body, case) for case in cases]
            return sign(sum((new == outcome) - (old == outcome) for old, new in pairs))
        case IfElse(choice, then, otherwise) if len(set(values(choice))) == 1:
            branch = then if values(choice)[0] else otherwise
            return trend(branch, outcome, binding, worlds)
        case Compare("<" | "<=", left, right):
            sides = [*values(left), *values(right)]
            if not any(isinstance(side, str) for side in sides):
                gain = (sides[3] - sides[1]) - (sides[2] - sides[0])
                return sign(gain if outcome else -gain)
    return 0


def harm(policy, before, after, sets):
    """Return the bindings whose violations begin, and those that get worse."""
    worlds = World(before, sets), World(after, sets)
    begun, worse = set(), set()
    for ids in policy.bindings(sets.get):
        binding = dict(zip(dict(policy.variables), ids, strict=True))
        was, is_now = (evaluate(policy.broken, world, binding) for world in worlds)
        if is_now and not was:
            begun.add(ids)
        elif is_now and trend(policy.holds, False, binding, worlds) > 0:
            worse.add(ids)
    return begun, worse


def random_record(random, area):
    state = random.choice(["on", "off"])
    level = random.choice([0, 1, 2, 3, 1, 2.5, 5, None, "high"])
    return {"state": state, "raw_state": state, "level": level, "area": area}


def cases():
    """Yield policies that need no past, each with some homes and changes."""
    for seed in range(400):
        random = Random(seed)
        policy = random_policy(random)
        if any(isinstance(node, Held | Clock) for node in walk(*policy.formulas)):
            continue
        for _ in range(6):
            sets = {
                over: random.sample(ELEMENTS, random.randint(1, 4)) for over in SETS
            }
            areas = {element: random.choice(["hall", "den"]) for element in ELEMENTS}
            records = {e: random_record(random, areas[e]) for e in ELEMENTS}
            changed = random.sample(ELEMENTS, random.randint(1, 2))
            changes = {e: random_record(random, areas[e]) for e in changed}
            yield random, policy, sets, records, changes


def forecast(policy, sets, records, changes):
    proposal = Proposal(
        now=START,
        calendar=Calendar(),
        members=sets.get,
        record=records.get,
        changes=changes,
    )
    return Forecast(policy, proposal)


def test_the_monitor_and_a_forecast_find_what_begins_or_gets_worse():
    worsened = tolerated = 0
    for random, policy, sets, records, changes in cases():
        element = random.choice(ELEMENTS)
        meanwhile = {element: random_record(random, records[element]["area"])}
        before = records | meanwhile
        begun, worse = harm(policy, before, before | changes, sets)
        monitor = DirectMonitor(START)
        monitor.change(START, records, [(s, e) for s in SETS for e in sets[s]])
        monitor.watch(policy)
        for episodes in (
            monitor.suppose(meanwhile, changes),
            forecast(policy, sets, before, changes).violations(),
        ):
            found = {tuple(episode.binding.values()) for episode in episodes}
            assert found <= begun | worse, policy
            assert len(found) == min(MOST_FACTS, len(begun | worse)), policy
        worsened += bool(worse)
        tolerated += bool(monitor.watches[policy.id].checker.matches) and not found
    assert min(worsened, tolerated) > 30


def test_what_is_surely_harmless_is_so_whatever_a_missing_entity_turns_out_to_be():
    sure = unsure = 0
    for random, policy, sets, records, changes in cases():
        missing = random.choice([e for e in ELEMENTS if e not in changes])
        area = records[missing]["area"]
        known = records | {missing: {"raw_state": "unavailable", "area": area}}
        outlook = forecast(policy, sets, known, changes)
        if outlook.uncertainties():
            unsure += 1
        elif not outlook.violations():
            sure += 1
            for _ in range(4):
                before = records | {missing: random_record(random, area)}
                assert not harm(policy, before, before | changes, sets)[0], policy
    assert sure > unsure > 30
