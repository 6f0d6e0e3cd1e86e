"""A fault inside one routine, as a kind reports it."""

from collections.abc import Hashable
from dataclasses import dataclass

from ...analysis.node_edits import NodeEdit
from ...analysis.report.findings import Finding, Kind
from ...model.configuration import Routine


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Slip:
    """A fault in the YAML of one automation, script or intent script."""

    kind: Kind
    #: What tells it from the routine's other faults of this kind, such as
    #: `"undefined room"`. It goes into the id, so it has no line or position in it.
    #: Slips that agree in this are one finding, with all their lines and edits.
    signature: str
    #: What is wrong, as it follows "In the automation, ", with no full stop.
    problem: str
    #: YAML nodes. The first that knows its line is where the fault is.
    at: tuple[object, ...]
    #: One sentence on what to decide. It is shown if no edit is verified.
    advice: str
    #: Alternative edits of this routine, the best first. Those in a tuple go together.
    edits: tuple[NodeEdit | tuple[NodeEdit, ...], ...] = ()
    entities: tuple[str, ...] = ()
    #: Whether it is a risk, and not a sure fault.
    on_request: bool = False
    #: Of a risk, the entity whose dropouts in a history make it a default finding.
    dropout_of: str | None = None
    #: What it shares with slips in other routines that are shown as one with it.
    #: Those at one line, as in a blueprint, are shown as one without this.
    cause: Hashable = None


@dataclass(frozen=True, slots=True, eq=False)
class Found:
    """A finding in one routine, whose fix is yet to be tried against the others."""

    finding: Finding
    cause: Hashable
    #: The routine with the fix made.
    fixed: Routine | None
