"""The bindings for which a test is true, kept up to date."""

from collections.abc import Collection

from ..logic.formula import Formula
from .backends import Backend, Ids
from .codegen import View
from .contexts import Change, projection
from .lookups import Variables
from .plan import Plan
from .store import Store


class Query:
    """A two-valued test whose matches are updated after every change, unbatched."""

    def __init__(
        self,
        variables: Variables,
        test: Formula,
        store: Store,
        present: View,
        backend: Backend,
    ) -> None:
        plan = Plan(variables, test)
        self._project = projection(plan.contexts, store, present)
        self._checker = backend(plan, present)

    @property
    def matches(self) -> Collection[Ids]:
        """The bindings for which the test is true."""
        return self._checker.matches

    def check(self, elements: Collection[str]) -> Collection[Ids]:
        """Look at elements again, and return the bindings that have flipped."""
        changes: list[Change] = []
        for element in elements:
            self._project(element, changes)
        return self._checker.check() if changes and self._checker.offer(changes) else ()
