"""Runs scenarios in a sandbox. This module is for the caller's process."""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from ..compiler.policies import PolicyConfig
from ..compiler.response_automations import with_responses
from ..logic.policy import Policy
from ..model.configuration import Configuration
from ..sandbox.sandbox_process import Sandbox, WorkerEnded
from .relation_search import RelationSearch
from .scenario import Case, CaseResult, Failure
from .selection import AutomationSelection, foreseen
from .suite import Scenario


@dataclass(frozen=True, slots=True)
class Pass:
    """What is enough to know, later on, whether a scenario would pass again."""

    news: frozenset[str]
    fingerprint: str


@dataclass(frozen=True, kw_only=True, slots=True)
class Result:
    """What came of a scenario and its follow-ups."""

    scenario: Scenario
    failures: tuple[Failure, ...] = ()
    notes: tuple[str, ...] = ()
    #: How many cases were played. None were if it was skipped.
    cases: int = 0
    seconds: float = 0
    passed: Pass | None = None


class Runner:
    """Tests one home."""

    def __init__(
        self,
        sandbox: Sandbox,
        home: Configuration,
        policy_config: PolicyConfig,
        seed: int = 0,
    ) -> None:
        self._sandbox, self._policy_config, self._seed = sandbox, policy_config, seed
        self._selection = AutomationSelection(
            with_responses(home, policy_config.policies), policy_config.policies
        )

    async def run(
        self,
        scenario: Scenario,
        earlier: Pass | None = None,
        played: Callable[[int], None] = lambda _cases: None,
    ) -> Result:
        """Run a scenario, unless nothing since an `earlier` pass can affect it."""
        if earlier and earlier == self._pass(scenario, earlier.news):
            return Result(scenario=scenario, passed=earlier)
        began, cases, news = time.monotonic(), 0, set[str]()

        async def play(case: Case) -> CaseResult:
            nonlocal cases
            outcome = await self._play(case, news)
            played(cases := cases + 1)
            return outcome

        outcome = await play(scenario.case)
        failures = [*outcome.failures]
        for relation in scenario.relations if outcome.values else ():
            search = RelationSearch(relation, play, self._seed)
            failures += filter(None, [await search.run(scenario.case, outcome)])
        return Result(
            scenario=scenario,
            failures=tuple(failures),
            notes=outcome.notes,
            cases=cases,
            seconds=time.monotonic() - began,
            passed=None if failures else self._pass(scenario, news),
        )

    async def _play(self, case: Case, news: set[str]) -> CaseResult:
        """Play a case, and again if one that was left out would have heard its news."""
        selection, policy_config = self._selection, self._policy_config
        news |= foreseen(case)
        cast = selection.cast(news)
        while True:
            arguments = selection.part(cast), case, policy_config.policies
            try:
                outcome = await self._sandbox.run(
                    job, *arguments, policy_config.tuning.grace
                )
            except WorkerEnded as error:
                message = f"The sandbox ended. {error}."
                return CaseResult(failures=(Failure("error", message, case.location),))
            news |= outcome.news
            if cast == (cast := selection.cast(news)):
                return outcome

    def _pass(self, scenario: Scenario, news: Collection[str]) -> Pass:
        relations = scenario.relations and (scenario.relations, self._seed)
        fingerprint = self._selection.fingerprint(news, scenario.case, relations)
        return Pass(frozenset(news), fingerprint)


async def job(
    home: Configuration, case: Case, policies: Sequence[Policy], grace: float
) -> CaseResult:
    """Play a case on the whole of a home, in the sandbox."""
    from .case_player import play  # noqa: PLC0415 - it imports much of Home Assistant

    return await play(home, case, policies, grace)
