"""The bindings for which a test is true, kept up to date."""

from collections.abc import Collection

from ..logic.formula import Formula
from .checkers import Backend, Ids
from .codegen import Moment
from .contexts import Change, projection
from .lookups import Variables
from .plan import Plan
from .store import Store


class Query:
    """A two-valued test's plan, with its contexts and its checker."""

    def __init__(
        self,
        variables: Variables,
        test: Formula,
        store: Store,
        present: Moment,
        backend: Backend,
    ) -> None:
        self.plan = Plan(variables, test)
        self.projections = [projection(c, store, present) for c in self.plan.contexts]
        self.checker = backend(self.plan, present)

    @property
    def matches(self) -> Collection[Ids]:
        """The bindings for which the test was true when it was last checked."""
        return self.checker.matches

    def check(self, elements: Collection[str]) -> Collection[Ids]:
        """Look at elements again now, and return the bindings that have flipped."""
        changes: list[Change] = []
        for element in elements:
            for project in self.projections:
                project(element, changes)
        return self.checker.check() if changes and self.checker.offer(changes) else ()
