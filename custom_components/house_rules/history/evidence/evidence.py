"""What a history shows about one finding's situation."""

from dataclasses import dataclass, replace


@dataclass(frozen=True, kw_only=True, slots=True)
class Count:
    """How often something happened in a period, and when last. Times are timestamps."""

    times: int
    last: float
    start: float
    end: float


@dataclass(frozen=True, kw_only=True, slots=True)
class Evidence:
    """The outcome of looking for a situation in a history."""

    #: The occurrences of the fault.
    seen: Count | None = None
    #: Whether its automations are known to have been running then.
    is_verified: bool = False
    #: The rarest of the unusual steps that it needs, if the history has them all.
    unusual: Count | None = None
    #: The events that could have set it off, if its conditions were each often true
    #: and never all at one of those.
    apart: Count | None = None
    #: Whether all that it needs ever came together, whether or not anything ran.
    came_together: bool = False

    def after(self, earlier: Evidence) -> Evidence:
        """Return this with what an earlier look found, which may since be purged.

        So a finding is not hidden and shown by turns as the days go by.
        """
        came_together = self.came_together or earlier.came_together
        return replace(
            self if self.seen else earlier,
            unusual=self.unusual or earlier.unusual,
            apart=None if came_together else self.apart or earlier.apart,
            came_together=came_together,
        )
