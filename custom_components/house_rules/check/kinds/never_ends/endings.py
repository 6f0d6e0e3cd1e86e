"""The steps that go on until something is so: waits, and loops with a test."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ....analysis.node_edits import NodeEdit
from ....logic.functions import boolean
from ....model.configuration import Yaml
from ....model.yaml_nodes import as_mapping
from ..outline import Outline, Part
from ..slip import Slip

_KEYS = ("wait_template", "wait_for_trigger", "while", "until")


@dataclass(frozen=True, slots=True)
class Ending:
    """A wait or loop, with the test or the triggers that end it."""

    outline: Outline
    step: Part
    #: The step's node or its `repeat`, and which of the `_KEYS` that has.
    holder: Yaml
    key: str

    @property
    def test(self) -> Any:
        """The template, triggers or conditions, as they are written."""
        return self.holder[self.key]

    @property
    def is_loop(self) -> bool:
        """Whether it is a `repeat`."""
        return self.step.kind == "repeat"

    @property
    def has_timeout(self) -> bool:
        """Whether time alone ends it."""
        return "timeout" in self.holder

    @property
    def goes_on(self) -> bool:
        """Whether the run continues after a timeout."""
        stops = boolean(self.holder.get("continue_on_timeout")) is False
        return self.has_timeout and not stops

    @property
    def body(self) -> list[Part]:
        """The steps in a loop, at any depth."""
        parts = (part for step in self.step.under("sequence") for part in step.walk())
        return [part for part in parts if part.role == "step"]

    @property
    def outcome(self) -> str:
        """What happens if the test never ends it, as a clause."""
        if self.is_loop:
            return "a `repeat` never ends by its test"
        return "a wait can only time out" if self.has_timeout else "a wait never ends"

    def slip(
        self,
        signature: str,
        problem: str,
        advice: str,
        edits: Iterable[NodeEdit] = (),
        *,
        entities: Iterable[str] = (),
        is_risk: bool = False,
    ) -> Slip:
        """Return a slip at this step."""
        return Slip(
            kind="never_ends",
            signature=signature,
            problem=problem,
            at=(self.test, self.step.node),
            advice=advice,
            edits=tuple(edits),
            entities=tuple(entities),
            on_request=is_risk,
        )


def endings(outline: Outline) -> Iterator[Ending]:
    """Yield a routine's waits, and its loops that have a test."""
    for step in outline.steps:
        holder = as_mapping(step.node["repeat"]) if step.kind == "repeat" else step.node
        yield from (
            Ending(outline, step, holder, key) for key in _KEYS if key in holder
        )
