"""Finds what kept each policy from being checked, though the history has its rows."""

from collections import defaultdict
from collections.abc import Iterator

from ...compiler.policies.policy_config import PolicyConfig
from ...logic.policy import Policy
from ...model.inventory import Inventory
from ...monitor.engine import Monitor
from ...monitor.unknowns import UnknownCause
from .coverage import first_few

#: In the history's time. A shorter dropout may be missed.
SECONDS_BETWEEN_SAMPLES = 300.0


class UncheckedCauses:
    """The reasons that policies could not be checked in a replay, found by sampling."""

    def __init__(
        self, inventory: Inventory, policy_config: PolicyConfig, start: float
    ) -> None:
        """Nothing before `start` counts."""
        self._flaws, self._start = policy_config.flaws(inventory), start
        self._causes = defaultdict[str, set[UnknownCause]](set)
        #: The policies that had too little past for a window when the last run ended.
        self._too_early: set[str] = set()

    def sample(self, monitor: Monitor, *, is_last: bool = False) -> None:
        """Note what cannot be read now. `is_last` is for the end of a run."""
        if monitor.now < self._start:
            return
        if is_last:
            self._too_early.clear()
        for policy_id, watch in monitor.watches.items():
            if is_last or policy_id in monitor.readability_changed:
                causes = watch.unreadable(monitor.now)
                self._causes[policy_id] |= causes
                if is_last and UnknownCause("early") in causes:
                    self._too_early.add(policy_id)
        monitor.readability_changed.clear()

    def flaws(self, policy: Policy) -> list[str]:
        """Return the mistakes that may keep a policy from being broken."""
        return [f.cause for f in self._flaws if f.policy == policy.id and f.blinds]

    def gaps(self, policy: Policy) -> Iterator[str]:
        """Yield why a policy could not be checked, or could not have been broken."""
        causes = self._causes[policy.id]
        yield from self.flaws(policy)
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
