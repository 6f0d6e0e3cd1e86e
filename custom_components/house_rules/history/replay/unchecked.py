"""Notes what kept each policy from being checked, though the history has its rows."""

from collections import defaultdict
from collections.abc import Iterator

from ...compiler.policies import PolicyConfig
from ...logic.policy import Policy
from ...model.inventory import Inventory
from ...monitor.engine import Monitor
from ...monitor.unknowns import UnknownCause
from .coverage import first_few

#: Of the history's time. A dropout that is shorter may go unmentioned.
SECONDS_BETWEEN_LOOKS = 300.0


class Unchecked:
    """Looks at a monitor now and then."""

    def __init__(
        self, inventory: Inventory, policy_config: PolicyConfig, start: float
    ) -> None:
        """Nothing before `start` counts."""
        self._flaws, self._start = policy_config.flaws(inventory), start
        self._causes = defaultdict[str, set[UnknownCause]](set)
        #: The policies that had too little past for a window when the last run ended.
        self._too_early: set[str] = set()

    def look(self, monitor: Monitor, *, is_last: bool = False) -> None:
        """Note what cannot be read now. `is_last` is for the end of a run."""
        if monitor.now < self._start:
            return
        if is_last:
            self._too_early.clear()
        for policy_id, watch in monitor.watches.items():
            if is_last or policy_id in monitor.blinked:
                causes = watch.unreadable(monitor.now)
                self._causes[policy_id] |= causes
                if is_last and UnknownCause("early") in causes:
                    self._too_early.add(policy_id)
        monitor.blinked.clear()

    def gaps(self, policy: Policy) -> Iterator[str]:
        """Yield why a policy could not be checked, or could not have been broken."""
        causes = self._causes[policy.id]
        for mistake in self._flaws:
            if mistake.policy == policy.id and mistake.blinds:
                yield mistake.cause
        if silent := {e for kind, e in causes if kind in ("lost", "dead")}:
            yield f"For a while there was no reading from {first_few(sorted(silent))}"
        if absent := {e for kind, e in causes if kind == "absent"}:
            yield (
                "For a while an area or an attribute that it reads was missing for "
                + first_few(sorted(absent))
            )
        if UnknownCause("error") in causes:
            yield "For a while one of its calculations failed"
        if policy.id in self._too_early:
            yield "The history is shorter than the time that it looks back"
