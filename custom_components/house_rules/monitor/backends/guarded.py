"""Falls back to Python when a kernel fails, without losing a change."""

import logging
from collections.abc import Callable, Collection, Iterable

from ..contexts import Change
from ..plan import Row
from .base import Ids, Takeover
from .kernel_builder import CheckerSwitch

_LOGGER = logging.getLogger(__name__)


class GuardedChecker:
    """A wrapper that replaces a checker with a fallback if it raises an error.

    For that it keeps the rows and matches as of the last check, and the changes since.
    """

    def __init__(
        self,
        takeover: Takeover,
        fallback: Takeover,
        on_switch: Callable[[CheckerSwitch], None],
        rows: Iterable[Change],
        matches: Collection[Ids],
    ) -> None:
        """Continue from some rows, and the matches that they give."""
        self.takeover = takeover
        self._fallback, self._on_switch = fallback, on_switch
        self._has_failed = False
        self._rows: dict[tuple[int, str], Row] = {}
        self._batch: list[Change] = []
        self._store(rows)
        try:
            self._checker = takeover(self.rows(), matches)
        except Exception as error:  # noqa: BLE001  # drivers raise what they like
            self._fall_back("a kernel", matches, error)

    @property
    def name(self) -> str:
        """The name of the engine that does the work."""
        return self._checker.name

    @property
    def matches(self) -> Collection[Ids]:
        """The bindings for which the test was true at the last check."""
        return self._checker.matches

    @property
    def size(self) -> int:
        """The number of rows."""
        return len(self._rows)

    def rows(self) -> Iterable[Change]:
        """Return every row as of the last check, as the change that adds it."""
        return ((*place, None, row) for place, row in self._rows.items())

    def offer(self, changes: Iterable[Change], /) -> bool:
        """Take some changes."""
        self._batch += changes
        return True

    def check(self) -> Collection[Ids]:
        """Return the bindings for which the test has flipped since the last check."""
        batch, self._batch = self._batch, []
        try:
            flipped = self._check(batch)
        except Exception as error:  # as above
            if self._has_failed:
                raise
            self._fall_back(self.name, self.matches, error)
            flipped = self._check(batch)
        self._store(batch)
        return flipped

    def _check(self, batch: list[Change]) -> Collection[Ids]:
        return self._checker.check() if self._checker.offer(batch) else ()

    def _store(self, changes: Iterable[Change]) -> None:
        for context, element, _, row in changes:
            if row is None:
                del self._rows[context, element]
            else:
                self._rows[context, element] = row

    def _fall_back(self, name: str, matches: Collection[Ids], error: Exception) -> None:
        _LOGGER.warning("Python takes over, because %s failed", name, exc_info=error)
        self._checker, self._has_failed = self._fallback(self.rows(), matches), True
        self._on_switch(CheckerSwitch(name, self.name, error))
