"""Caches the results of one analysis for the next, while their inputs are unchanged.

Work reads its inputs through *watched* functions, and the memo records each call, or
*question*. The work is not repeated while all of its questions have the same answers.
So nobody has to say what an edit can affect.

The one rule: a piece of work depends on nothing but its key and watched answers. Any
other cache that it shares with other work would hide a question, so such a cache must
come from `watch` or `scratch`.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, ValuesView
from functools import cache
from itertools import batched, chain, count, takewhile
from typing import Any

type Question = tuple[str, Hashable]


class Memo:
    """A cache of work between analyses. This base class keeps nothing, at no cost."""

    def watch[K: Hashable, V](
        self, topic: str, ask: Callable[[K], V]
    ) -> Callable[[K], V]:
        """Return a function that caches its answers, which are compared with `==`."""
        del topic
        return cache(ask)

    def view[K, V](self, topic: str, mapping: Mapping[K, V]) -> Mapping[K, V]:
        """Return a mapping in which each look-up is a watched question."""
        del topic
        return mapping

    def once[T](self, key: Hashable, work: Callable[[], T]) -> T:
        """Return the result of some work: the very same object, if it still holds."""
        del key
        return work()


NO_MEMO = Memo()


class IncrementalMemo(Memo):
    """A memo that keeps results for the next analysis, and drops those unused."""

    def __init__(self) -> None:
        #: How many pieces of work this round has done, not counting those reused.
        self.done = 0
        self._topics: dict[str, Callable[[Any], Any]] = {}
        self._scratches: list[dict[Any, Any]] = []
        self._answers: dict[Question, Any] = {}
        self._results: dict[Hashable, tuple[Any, set[Question]]] = {}
        self._old_answers, self._old_results = self._answers, self._results
        #: The questions whose answers are known to be those of the last round.
        self._unchanged: set[Question] = set()
        #: The questions asked by the work in progress.
        self._asked: set[Question] = set()
        #: One object for each question, since sets compare those fastest.
        self._questions: dict[Question, Question] = {}

    def next_round(self) -> None:
        """Start a new analysis. Every topic must then be watched again."""
        self._old_answers, self._old_results = self._answers, self._results
        self._questions = dict(zip(self._answers, self._answers, strict=True))
        self._answers, self._results = {}, {}
        self._topics, self._scratches = {}, []
        self._unchanged, self._asked = set(), set()
        self.done = 0

    def watch[K: Hashable, V](
        self, topic: str, ask: Callable[[K], V]
    ) -> Callable[[K], V]:
        """See `Memo`."""
        self._topics[topic] = ask

        def watched(argument: K) -> V:
            question: Question = topic, argument
            self._asked.add(question := self._questions.setdefault(question, question))
            answer: V = self._answer(question)
            return answer

        return watched

    def view[K, V](self, topic: str, mapping: Mapping[K, V]) -> Mapping[K, V]:
        """See `Memo`."""
        return _View(self, topic, mapping)

    def scratch(self) -> dict[Any, Any]:
        """Return a cache that is emptied whenever it could hide a question."""
        self._scratches.append({})
        return self._scratches[-1]

    def once[T](self, key: Hashable, work: Callable[[], T]) -> T:
        """See `Memo`."""
        if (kept := self._results.get(key)) is None:
            kept = self._old_results.get(key)
            if not kept or not all(map(self._is_unchanged, kept[1] - self._unchanged)):
                for scratch in self._scratches:
                    scratch.clear()
                kept = self._recording(work)
                self.done += 1
            self._results[key] = kept
        self._asked |= kept[1]
        result: T = kept[0]
        return result

    def _recording[T](self, work: Callable[[], T]) -> tuple[T, set[Question]]:
        outer, self._asked = self._asked, set()
        try:
            return work(), self._asked
        except Exception:
            outer |= self._asked  # The work that catches it depends on these too.
            raise
        finally:
            self._asked = outer

    def _answer(self, question: Question) -> Any:
        """Return an answer, without recording the questions asked to find it."""
        if (answer := self._answers.get(question, _NONE)) is _NONE:
            ask, argument = self._topics[question[0]], question[1]
            answer = self._answers[question] = self._recording(lambda: ask(argument))[0]
        return answer

    def _is_unchanged(self, question: Question) -> bool:
        try:
            if self._answer(question) != self._old_answers[question]:
                return False
        except Exception:  # noqa: BLE001 - raised again if the redone work asks
            return False
        self._unchanged.add(question)
        return True


_NONE = object()


class _View[K, V](Mapping[K, V]):
    """A mapping whose look-ups are watched by a memo.

    Iteration is watched a page at a time, so it depends only on the pages it reaches.
    """

    def __init__(self, memo: Memo, topic: str, mapping: Mapping[K, V]) -> None:
        pages = cache(
            lambda: dict(enumerate(batched(mapping.items(), 64, strict=False)))
        )
        self._page: Callable[[int], tuple[tuple[K, V], ...]] = memo.watch(
            f"page of {topic}", lambda number: pages().get(number, ())
        )
        self._one: Callable[[K], tuple[V, ...]] = memo.watch(
            topic, lambda k: (mapping[k],) if k in mapping else ()
        )

    def __getitem__(self, key: K) -> V:
        for value in self._one(key):
            return value
        raise KeyError(key)

    def __iter__(self) -> Iterator[K]:
        return (key for key, _ in self.pairs())

    def __len__(self) -> int:
        return sum(1 for _ in self.pairs())

    def values(self) -> ValuesView[V]:
        return _Values(self)

    def pairs(self) -> Iterator[tuple[K, V]]:
        return chain.from_iterable(takewhile(bool, map(self._page, count())))


class _Values[V](ValuesView[V]):
    """The values of a `_View`, read by page and not with a look-up for each key."""

    _mapping: _View[Any, V]

    def __iter__(self) -> Iterator[V]:
        return (value for _, value in self._mapping.pairs())
