"""Random homes, with policies and a history in which few rows matter."""

from dataclasses import astuple, dataclass, field, replace
from datetime import UTC

from custom_components.house_rules.compiler.policies.policy_config import (
    MonitorSettings,
    PolicyConfig,
)
from custom_components.house_rules.compiler.policies.sets import SetDefinition
from custom_components.house_rules.history.replay.replayer import Replayer
from custom_components.house_rules.history.sources.row_columns import RowColumns
from custom_components.house_rules.history.sources.rows import REMOVED, Uptime
from custom_components.house_rules.logic import build
from custom_components.house_rules.logic.formula import AtLeast, Const, Field, Sum
from custom_components.house_rules.logic.rewrite import rewriter
from custom_components.house_rules.model.configuration import Configuration
from custom_components.house_rules.model.inventory import Area, Entity, Inventory
from custom_components.house_rules.report.totals import DailyTotals
from tests.monitor import generate, test_bands

START = float(generate.START)
AREAS = ["hall", "den", "loft"]
ODD_STATES = ["unavailable", "unknown", REMOVED, "high", "1e17"]
ODD_ATTRIBUTES = [None, "far", "2", True, 2**60, [1], 1e31]


@dataclass
class Rows:
    """A `History` of tuples: time, entity id, state and attributes."""

    rows: list
    runs: list
    batch_size: int
    caveats: dict = field(default_factory=dict)

    @property
    def entities(self):
        return {row[1] for row in self.rows}

    def columns(self, run, wanted):
        position = {entity_id: n for n, entity_id in enumerate(wanted.entities)}
        rows = [
            r for r in self.rows if run.since <= r[0] <= run.end and r[1] in position
        ]
        if rows:
            times, ids, states, attributes = zip(*rows, strict=True)
            entities = [*map(position.get, ids)]
            columns = RowColumns.of(times, entities, states, attributes)
            yield from columns.pieces(self.batch_size)


@dataclass
class Home:
    inventory: Inventory
    policies: list
    history: Rows
    grace: float
    start: float
    with_readings: bool

    def replay(self, backend):
        """Return all that `replay` and `report` take from a replay."""
        tuning = MonitorSettings(backend=backend, grace=self.grace)
        replayer = Replayer(
            Configuration(folder="", inventory=self.inventory),
            PolicyConfig(policies=tuple(self.policies), tuning=tuning),
            self.history,
            UTC,
            self.start,
            with_readings=self.with_readings,
        )
        for _ in replayer.steps():
            pass
        result, totals = replayer.result(), DailyTotals(UTC)
        traces = [
            replayer.measurements().add_up(totals, policy, episodes)
            for policy, episodes, *_ in result.summaries()
        ]
        episodes = (
            [e.policy.id, [*e.binding.values()], e.start, e.end or 0, e.reason]
            for e in result.episodes
        )
        return {
            "episodes": sorted(map(_rounded, episodes), key=repr),
            "gaps": result.gaps,
            "totals": {
                (day, key): _rounded(astuple(each))
                for day, own in totals.days.items()
                for key, each in own.items()
            },
            "readings": [_rounded(trace.points) for own in traces for trace in own],
        }


def _rounded(value):
    """A statistic's crossing can move by a millisecond with when it was asked for."""
    if isinstance(value, list | tuple):
        return [*map(_rounded, value)]
    return round(value, 2) if isinstance(value, float) else value


def random_home(random):
    size = random.choice([5, 5, 9])
    entities = [
        Entity(
            id=f"sensor.e{number}",
            name="",
            area=random.choice([*AREAS, *AREAS, None]),
            unit=random.choice([None] * 9 + ["°F"]),
            registry_id=random.choice([None, "registered"]),
        )
        for number in range(size)
    ]
    ids = [entity.id for entity in entities]
    inventory = Inventory(
        entities=dict(zip(ids, entities, strict=True)),
        areas={name: Area(id=name, name=name) for name in AREAS},
        complete=True,
    )
    sets = {
        name: SetDefinition(keys=(("entity_id", frozenset(own)),))
        for name in (*generate.SETS, "robots")
        for own in [random.sample(ids, random.randint(1, size - 1))]
    }
    policies = [
        replace(_random_policy(random, sets), id=f"policy_{number}")
        for number in range(random.choice([1, 1, 2]))
    ]
    return Home(
        inventory,
        policies,
        _random_history(random, ids),
        grace=random.choice([0, 2, 60]),
        start=START + random.choice([-100, -100, 0, 30]),
        with_readings=random.random() < 0.5,
    )


def _random_policy(random, sets):
    """Return one of the monitor's random policies, about entities."""
    chance, level = random.random(), random.choice(["attributes.x", "value"])
    if chance < 0.25:
        policy = test_bands.random_policy(random)
    elif chance < 0.4:
        policy = generate.random_policy(random, generate.FormulasOverTime)
    else:
        policy = generate.random_policy(random)
    names = {"x": level, "y": "attributes.y", "since": "last_changed"}
    names["level"] = random.choice([level, level, "state"])
    rooms = SetDefinition(of_areas=True)
    about_rooms = {n for n, _ in policy.variables[:1] if random.random() < 0.1}

    def rule(node):
        match node:
            case Field(Const(element), name):
                return Field(Const(f"sensor.{element}"), names.get(name, name))
            case Field(element, "area") if element.name in about_rooms:
                return element
            case Field(element, name):
                return Field(element, names.get(name, name))
            case AtLeast(count, variable, over, body):
                return build.at_least(count, variable, sets[over], body)
            case Sum(variable, over, body):
                return Sum(variable, sets[over], body)
        return node

    rewrite = rewriter(rule)
    return replace(
        policy,
        variables=tuple(
            (name, rooms if name in about_rooms else sets[over])
            for name, over in policy.variables
        ),
        when=rewrite(policy.when),
        holds=rewrite(policy.holds),
        clear_when=policy.clear_when and rewrite(policy.clear_when),
    )


def _random_history(random, ids):
    oddness, spread = random.choice([0, 0, 0.02, 0.1]), random.choice([1, 1, 4])
    words = {entity_id for entity_id in ids if random.random() < 0.3}

    def number():
        return spread * random.choice([0, 1, 2, 3, 2.5, random.randint(-12, 12) / 10])

    def row(time, entity_id):
        state = random.choice(["on", "off"]) if entity_id in words else str(number())
        attributes = {"x": number(), "y": number()}
        if random.random() < oddness:
            state = random.choice(ODD_STATES)
        if random.random() < oddness:
            attributes[random.choice("xy")] = random.choice(ODD_ATTRIBUTES)
        if random.random() < oddness:
            attributes["unit_of_measurement"] = random.choice(["°F", "W"])
        return time, entity_id, state, attributes

    rows, runs, now = [], [], START
    for _ in range(random.choice([1, 1, 2])):
        since = now
        rows += [row(now, each) for each in ids if random.random() > oddness]
        for _ in range(60):
            now += random.choice([0, 0.05, 1, 1, 2, 2] * 5 + [400])
            rows.append(row(now, random.choice(ids)))
        is_restart = bool(runs) or random.random() < 0.3
        runs.append(Uptime(since, now, *[since, True][: 2 * is_restart]))
        now += 5
    return Rows(rows, runs, batch_size=random.choice([1, 7, 1000]))
