"""Describes an entity's dropping out, so that it can be looked up in a history."""

from ...analysis.kinds.fragile.changes import UNAVAILABLE, is_any_of
from ...analysis.report.situation import OutsideEvent, Participant, Situation
from ...analysis.rules import FIRED, Trigger, pin, reading
from ...logic.build import all_of, negate
from ...logic.fields import NO_VALUE
from ...model.configuration import Routine


def dropout_situation(entity_id: str, routine: Routine) -> Situation:
    """Return the situation of a fault that needs a run while an entity is unavailable.

    A history shows that the entity drops out, and not whether a run failed just then.
    """
    state, sources = reading(entity_id), (entity_id,)
    had_value = negate(is_any_of(state, *NO_VALUE))
    drops_out = all_of([had_value, is_any_of(pin(FIRED, state), UNAVAILABLE)])
    reader = Participant(
        entity_id=routine.entity_id,
        is_direct=False,
        is_unambiguous=False,
        implied=(),
        busy=0,
    )
    trigger = Trigger(id="dropout", sources=sources)
    return Situation(
        event=OutsideEvent(
            sources=sources, label=FIRED, trigger=trigger, fires=drops_out
        ),
        claim=drops_out,
        participants=(reader,),
        is_immediate=False,
        is_only_way=False,
        is_certain=True,
        unusual=(drops_out,),
    )
