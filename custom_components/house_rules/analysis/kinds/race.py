"""One event starts two automations that set one entity to different values."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import combinations

from ...logic.build import any_of
from ...logic.formula import FALSE, TRUE, Const, Field, walk
from ..clashes import disputed, replaces
from ..events import due, is_timed, outside
from ..findings import Finding
from ..rules import START, Start, element_of, is_entity, unpinned
from ..runs import Run, Way
from ..study import Fault, Study
from ..witnesses import Story, entities
from ..wording import is_visible, named, spelt, subject

#: The facts that a certain race may need, of which each automation checks its own.
MOST_COINCIDENCES = 2


def find(study: Study) -> Iterator[Fault]:
    """Yield a fault for each pair of automations."""
    loops = [finding for finding in study.found("loop") if finding.shown_by_default]
    certain = set()
    for one, other in _rivals(study):
        pair = frozenset({one.rule.key, other.rule.key})
        looping = {
            e for loop in loops if pair <= {*loop.automations} for e in loop.entities
        }
        fields = disputed(study, one.start, other.start)
        fields = [field for field in fields if element_of(field) not in looping]
        if pair in certain or not fields or study.take_turns(one.rule, other.rule):
            continue
        question = f"whether {named(one.rule)} races {named(other.rule)}"
        with study.attempt(question, one.rule):
            for fault in _races(study, one, other, fields):
                yield fault
                if fault.finding.shown_by_default:
                    certain.add(pair)
                    break


def _rivals(study: Study) -> Iterator[tuple[Way, Way]]:
    """Yield the pairs that set the same field, and that one event may start."""
    seen = set()
    for writers in study.writers.values():
        together = defaultdict(list)
        for way in writers:
            for source in study.sources(way.start):
                together[source, way.start.trigger.hold].append(way)
        for ways in together.values():
            for one, other in combinations(ways, 2):
                if one.rule not in study.focus and other.rule not in study.focus:
                    continue
                times = {due(one.start.trigger), due(other.start.trigger)}
                apart = len(times) == 2 and all(isinstance(t, Const) for t in times)
                pair = _essence(one), _essence(other)
                if one.rule is not other.rule and not apart and pair not in seen:
                    seen.add(pair)
                    yield one, other


def _essence(way: Way) -> Hashable:
    """Return what is equal for a rule's triggers that say nothing about the home."""
    start = way.start
    blank = start.trigger.fires is TRUE and not any(
        map(is_timed, start.trigger.sources)
    )
    return (way.rule, start.condition, start.steps) if blank else way


def _races(study: Study, one: Way, other: Way, fields: list[Field]) -> Iterator[Fault]:
    triggers = one.start.trigger, other.start.trigger
    shared = [s for s in study.sources(one.start) if s in study.sources(other.start)]
    cause = outside(study.root, shared, triggers)
    if not study.solver.satisfiable(*map(cause.fires, triggers)):
        return
    for first_way, second_way in ((one, other), (other, one)):
        first = Run(first_way, cause)
        if not study.solver.satisfiable(first.starts):
            continue
        second = Run(second_way, cause, first.state)
        clashes = replaces(second, first, fields)
        claim = [first.starts, second.starts, any_of(clashes.values())]
        if FALSE in claim or not (model := study.solver.solve(*claim)):
            continue
        clashing = [field for field, clash in clashes.items() if model.value(clash)]
        field = clashing[0] if clashing else fields[0]
        mine, theirs = (
            spelt(model.value(run.state.read(field))) for run in (first, second)
        )
        story = Story(study.home, model, [first, second], clashing, claim)
        finding = Finding(
            kind="race",
            summary=(
                f"When {first_way.start.trigger.description}, {named(first.rule)} sets "
                f"{subject(study.home, field)} to {mine} and {named(second.rule)} "
                f"sets it to {theirs}, so the outcome depends on which runs last."
            ),
            certainty="possible"
            if _is_doubtful(story, first, second)
            else story.certainty,
            automations=(first.rule.key, second.rule.key),
            entities=entities(clashing),
            locations=story.locations(),
            witness=story.witness("nothing decides which of the two runs last"),
        )
        yield Fault(finding, (first, second), story.commands)
        if model.certain:
            return  # The other order would leave the same doubts.


def _is_doubtful(story: Story, first: Run, second: Run) -> bool:
    """Return whether a race rests on how different things in the home go together.

    That is never modelled. If one automation needs an empty house and the other needs
    bedtime and someone in the hall, the user may well know that they never meet.
    """
    own = story.coincidences([first], second), story.coincidences([second], first)
    if any(own) and _catches_up(first) and _catches_up(second):
        return True
    return (all(own) and sum(own) > MOST_COINCIDENCES) or not _surely_together(
        first.way.start, second.way.start
    )


def _catches_up(run: Run) -> bool:
    """Return whether a run only makes up for a change that a restart made it miss."""
    restarts = run.way.start.trigger.sources in (
        (START,),
        ("event:automation_reloaded",),
    )
    others = (source for start in run.rule.starts for source in start.trigger.sources)
    return restarts and any(map(is_entity, others))


def _surely_together(one: Start, other: Start) -> bool:
    """Return whether it is known that one event can be what two starts ask for.

    An event that has a `device_id` and one that has a `device_ieee` may be the same
    press of a button, or may not. So it is with a sensor's state and its attributes.
    Nor need two computed `for` times be equal.
    """
    if (
        one.trigger.hold is None
        and one.trigger.description != other.trigger.description
    ):
        return False
    mine, theirs = _details(one), _details(other)
    return mine <= theirs or theirs <= mine


def _details(start: Start) -> set[Field]:
    """Return what a start asks of an event, or of a sensor's reading."""
    sensors = [s for s in start.trigger.sources if s.startswith("sensor.")]
    return {
        leaf
        for leaf in map(unpinned, walk(start.trigger.fires))
        if isinstance(leaf, Field) and not is_entity(element_of(leaf))
    } | {
        leaf
        for leaf in map(unpinned, walk(start.trigger.fires, start.condition))
        if isinstance(leaf, Field) and is_visible(leaf) and element_of(leaf) in sensors
    }
