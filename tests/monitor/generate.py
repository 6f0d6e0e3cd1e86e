"""Random policies and random streams of changes for them."""

from dataclasses import dataclass
from functools import cache
from itertools import count
from random import Random

from custom_components.house_rules.logic import build
from custom_components.house_rules.logic.formula import (
    After,
    Bounded,
    Clock,
    Const,
    Field,
    Sum,
    Var,
    contains,
)
from custom_components.house_rules.logic.policy import Policy

ELEMENTS = [f"e{number}" for number in range(5)]
SETS = ["windows", "heaters", "people"]
STATISTICS = ["mean", "min", "max", "change", "total_time", "starts", "after"]
#: Seeds from this one on give policies with those forms.
OVER_TIME = 1_000_000
START = 86_400 * 20_000 - 20  # so that streams run through midnight


class Formulas:
    def __init__(self, random, *, temporal):
        self.random, self.temporal, self.serial = random, temporal, count()

    def element(self, names):
        if names and self.random.random() < 0.9:
            return Var(self.random.choice(names))
        return Const(self.random.choice(ELEMENTS))

    def number(self, names, depth=1):
        random = self.random
        reading = build.apply("number", Field(self.element(names), "level"))
        match random.randrange(8) if depth else None:
            case 0 | 1:
                function = random.choice(["+", "-", "*", "/", "max"])
                return build.apply(function, reading, self.number(names, depth - 1))
            case 2:
                return build.default(reading, Const(0))
            case 3:
                return build.if_else(self.test(names, 1), reading, Const(1))
            case 4:
                return Field(self.element(names), "level")
        return reading

    def atom(self, names):
        random = self.random
        order = random.choice(["<", "<=", ">", ">=", "==", "!="])
        match random.randrange(12 if self.temporal else 11):
            case 0 | 1 | 2:
                pair = (
                    map(Var, random.sample(names, 2))
                    if len(names) > 1
                    else (self.element(names), self.element([]))
                )
                return build.compare("==", *(Field(side, "area") for side in pair))
            case 3:
                return build.compare(order, self.number(names), self.number(names))
            case 4:
                return build.compare(order, self.number(names), Const(2))
            case 5:
                return build.known(Field(self.element(names), "state"))
            case 11:
                return self.clock(names)
        state = Field(self.element(names), "state")
        return build.compare("==", state, Const(random.choice(["on", "off"])))

    def clock(self, names):
        random = self.random
        order = random.choice(["<", ">="])
        stamps = [Field(self.element(names), "since") for _ in range(2)]
        match random.randrange(4):
            case 0:
                mark = Const(random.choice([5, 12, 86_390]))
                return build.compare(order, Clock("time"), mark)
            case 1:
                return build.compare("==", Clock("minute"), Const(0))
            case 2:
                stamps[0] = build.apply("max", *stamps)
        mark = build.apply("+", stamps[0], Const(random.randint(1, 4)))
        return build.compare(order, Clock("timestamp"), mark)

    def test(self, names, depth):
        random = self.random
        if depth <= 0:
            return self.atom(names)
        name, over = f"x{next(self.serial)}", random.choice(SETS)
        inner = [*names, name]
        match random.randrange(11 if self.temporal else 9):
            case 0 | 1:
                return build.all_of(self.test(names, depth - 1) for _ in range(2))
            case 2:
                return build.any_of(self.test(names, depth - 1) for _ in range(2))
            case 3:
                return build.negate(self.test(names, depth))
            case 4 | 5 if len(names) < 4:
                body = build.all_of([self.atom(inner), self.test(inner, depth - 1)])
                return build.at_least(random.choice([1, 1, 2]), name, over, body)
            case 6 if len(names) < 4:
                return build.forall(name, over, self.test(inner, depth - 1))
            case 7 if len(names) < 4:
                load = build.if_else(self.atom(inner), self.number(inner, 0), Const(0))
                body = random.choice([load, self.number(inner, 0)])
                return build.compare("<=", Sum(name, over, body), Const(3))
            case 8:
                return build.if_else(*(self.test(names, depth - 1) for _ in range(3)))
            case 9 | 10:
                window = random.choice([build.held, build.was])
                return window(self.test(names, depth - 1), random.randint(1, 4))
        return self.atom(names)


class FormulasOverTime(Formulas):
    def test(self, names, depth):
        random = self.random
        if depth <= 0 or random.random() < 0.4:
            return super().test(names, depth)
        own = random.sample(names, min(len(names), random.choice([1, 1, 1, 2])))
        span = random.choice([2.0, 5.0, 10.0, 20.0, 30.0, "today"])
        limit = Const(random.choice([0, 1, 1.5, 2, 3]))
        if random.random() < 0.2:
            limit = self.number(names, 0)
        match statistic := random.choice(STATISTICS):
            case "after":
                return After(self.test(own, depth - 1), self.test(own, depth - 1))
            case "total_time" | "starts":
                body = self.test(own, depth - 1)
            case _:
                body = self.number(own)
        side = random.choice(["at_most", "at_least"])
        return Bounded(statistic, body, span, side, limit)


def random_policy(random, kind=Formulas):
    formulas = kind(random, temporal=random.random() < 0.4)
    names = ["a", "b", "c"][: random.choice([0, 1, 1, 2, 2, 2, 3])]
    return Policy(
        id="policy",
        variables=tuple((name, random.choice(SETS)) for name in names),
        when=formulas.atom(names) if random.random() < 0.4 else Const(True),
        holds=formulas.test(names, random.randint(1, 3 if len(names) < 3 else 2)),
        distinct=random.random() < 0.2,
        delay=random.choice([0, 0, 0, 1, 3]),
        clear_when=formulas.test(names, 1) if random.random() < 0.15 else None,
        violate_if_unknown=random.random() < 0.2,
    )


@dataclass
class Stream:
    records: dict
    sets: dict
    changes: list
    end: int


def random_stream(random, length=50, readings=1):
    def fields(now):
        return {
            "state": random.choice(["on", "off"] * 2 * readings + [None]),
            "level": random.choice([0, 1, 2, 3, 1, 2.5] * readings + [None, "high"]),
            "area": random.choice(["hall", "den"] * 3 + [None]),
            "since": now,
        }

    now = START
    records = {element: fields(now) for element in ELEMENTS}
    sets = {over: random.sample(ELEMENTS, random.randint(1, 3)) for over in SETS}
    stream = Stream(dict(records), sets, [], 0)
    members = {(over, element) for over in SETS for element in sets[over]}
    for _ in range(length):
        now += random.choice([0, 0, 1, 1, 2])
        element, chance = random.choice(ELEMENTS), random.random()
        if chance < 0.15 and element in records:
            move = (random.choice(SETS), element)
            members ^= {move}
            change = ({}, [move], []) if move in members else ({}, [], [move])
        elif chance < 0.18 and element in records:
            leaves = sorted(move for move in members if move[1] == element)
            members -= set(leaves)
            del records[element]
            change = ({element: None}, [], leaves)
        else:
            touched = {element, random.choice(ELEMENTS)} if chance > 0.9 else {element}
            for each in sorted(touched):
                new = fields(now)
                name = random.choice(["state"] * 4 + ["level", "level", "area"])
                records[each] = records.get(each, new) | {name: new[name], "since": now}
            change = ({each: records[each] for each in sorted(touched)}, [], [])
        stream.changes.append((now, *change))
    stream.end = now + 6
    return stream


@cache
def random_case(seed):
    random = Random(seed)
    if seed < OVER_TIME:
        return random_policy(random), random_stream(random)
    while True:
        policy = random_policy(random, FormulasOverTime)
        if contains(Bounded | After, *policy.formulas) and len(policy.variables) < 3:
            return policy, random_stream(random, 90, readings=3)
