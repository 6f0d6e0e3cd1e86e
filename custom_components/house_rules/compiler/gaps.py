"""Lists the parts of a rule that could not be translated, for the coverage report."""

from collections.abc import Iterable, Iterator

from ..analysis.rules import Command, Gap, Signal, TriggerPath, unpinned
from ..logic.formula import Formula, Opaque
from .effects.terms import is_last_mode

#: Helpers that hold a message or a date. An unknown value in one is not a gap.
_NOTES = ("input_text.", "input_datetime.")


def _is_untranslated(node: Formula) -> bool:
    """Return whether a node is opaque, other than a climate entity's last mode."""
    return isinstance(node, Opaque) and not is_last_mode(node)


def gaps_in(starts: Iterable[TriggerPath]) -> Iterator[Gap]:
    """Yield the triggers, conditions and written values that are not understood.

    A condition among the actions counts if something is set or fired under it.
    """
    seen: set[Formula] = set()

    def is_new_and_opaque(*formulas: Formula) -> bool:
        found, waiting = False, [*formulas]
        while waiting:
            if (node := waiting.pop()) not in seen:
                seen.add(node)
                found = found or _is_untranslated(unpinned(node))
                waiting += node.children
        return found

    followed: set[object] = set()
    for start in starts:
        trigger = start.trigger
        if is_new_and_opaque(trigger.fires) or not trigger.modelled:
            yield Gap("A trigger is not understood", trigger.location)
        if is_new_and_opaque(start.condition):
            yield Gap("A condition is not understood")
        steps = () if start.steps in followed else start.steps
        followed.add(steps)
        for step in steps:
            writes = step.writes if isinstance(step, Command) else ()
            matters = writes or isinstance(step, Signal)
            if matters and is_new_and_opaque(step.guard):
                yield Gap("A condition is not understood", step.location)
            for write in writes:
                is_note = write.incidental or write.entity.startswith(_NOTES)
                if not is_note and is_new_and_opaque(write.value):
                    cause = f"What {write.entity} is set to is not understood"
                    yield Gap(cause, step.location)
