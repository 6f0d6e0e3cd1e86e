"""A limit on the work of an evaluation."""

from dataclasses import dataclass


class OutOfSteps(Exception):
    """The error for an evaluation that has used up its `Budget`."""


@dataclass(slots=True)
class Budget:
    """The steps that an evaluation may still take."""

    left: float
    error: type[Exception] = OutOfSteps

    def spend(self, steps: float = 1) -> None:
        """Count some work, and raise `error` if that goes over the limit."""
        self.left -= steps
        if self.left < 0:
            raise self.error
