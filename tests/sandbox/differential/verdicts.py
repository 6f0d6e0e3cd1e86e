"""How closely the oracle looks at a home, and what it says."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace

#: The kinds that are seen in the whole home, and those that single runs show.
CLASHES = ("race", "loop", "override")
BREACHES = ("violation", "joint_violation")
KINDS = (*CLASHES, *BREACHES, "dead_rule")


@dataclass(frozen=True, slots=True)
class Look:
    """How much is tried. Single automations are always tried in every way."""

    name: str
    #: The trials of the whole home. If it has more, these are a random sample.
    most_trials: int
    #: The same, in runs of automations.
    most_runs: float = math.inf
    #: Whether unusual states are tried, and changes during a delay.
    unusual: bool = False
    #: The runs after which a home is taken never to settle.
    endless: int = 120
    #: The same, once the same automations have been seen to get that far.
    endless_again: int = 12


#: Each is taken only if the one before leaves a disagreement.
LOOKS = (
    Look("first", 150, endless=60, endless_again=10),
    Look("second", 1000, 5000),
    Look("third", 1000, 5000, unusual=True),
)


@dataclass(frozen=True, slots=True)
class Fault:
    """Something that was seen to happen, or for `dead_rule`, never to."""

    kind: str
    #: For an override, the whole chain in its order. Otherwise sorted.
    automations: tuple[str, ...]
    #: The entity, the policy, the line of a dead branch, or all that a loop keeps busy.
    subject: str = ""
    #: Why the definitions let it go unreported, though to report it is not false.
    excuse: str | None = None


@dataclass(frozen=True, slots=True)
class Verdict:
    """All the faults of one home."""

    faults: frozenset[Fault]
    trials: int
    #: Whether nothing was left to a sample.
    exhaustive: bool
    #: What Home Assistant logged.
    errors: tuple[str, ...]

    def amended(self, closer: Verdict, kinds: Collection[str]) -> Verdict:
        """Return this after a closer look at some kinds. What was seen stays seen."""
        dead = {
            (f.automations, f.subject) for f in self.faults if f.kind == "dead_rule"
        }
        kept = {f for f in self.faults if f.kind in CLASHES or f.kind not in kinds}
        kept |= {
            fault
            for fault in closer.faults
            if fault.kind != "dead_rule" or (fault.automations, fault.subject) in dead
        }
        return replace(self, faults=frozenset(kept), trials=self.trials + closer.trials)
