"""Runs scenarios in a sandbox. This module runs in the caller's process."""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from ..compiler.policies.policy_config import PolicyConfig
from ..compiler.response_automations import with_responses
from ..logic.policy import Policy
from ..model.configuration import Configuration
from ..sandbox.sandbox_process import Sandbox
from ..worker.worker_process import WorkerEnded
from .relation_search import RelationSearch
from .scenario import Case, CaseResult, Failure
from .selection import AutomationSelection, known_stimuli
from .suite import Scenario


@dataclass(frozen=True, slots=True)
class PassRecord:
    """The record of a passed scenario, used to skip it until its inputs change."""

    #: The stimuli of its cases, as `trigger_dependencies` defines them.
    news: frozenset[str]
    fingerprint: str


@dataclass(frozen=True, kw_only=True, slots=True)
class Result:
    """The result of a scenario and its follow-up cases."""

    scenario: Scenario
    failures: tuple[Failure, ...] = ()
    notes: tuple[str, ...] = ()
    #: The number of cases played, which is 0 if the scenario was skipped.
    cases: int = 0
    seconds: float = 0
    passed: PassRecord | None = None


class Runner:
    """A runner of scenarios against one home."""

    def __init__(
        self,
        sandbox: Sandbox,
        home: Configuration,
        policy_config: PolicyConfig,
        seed: int = 0,
    ) -> None:
        self._sandbox, self._seed = sandbox, seed
        self._policies, self._grace = policy_config.policies, policy_config.tuning.grace
        home = with_responses(home, self._policies)
        self._selection = AutomationSelection(home, self._policies)

    async def run(
        self,
        scenario: Scenario,
        earlier: PassRecord | None = None,
        played: Callable[[int], None] = lambda _cases: None,
    ) -> Result:
        """Run a scenario, unless nothing since an `earlier` pass can affect it."""
        if earlier and earlier == self._pass(scenario, earlier.news):
            return Result(scenario=scenario, passed=earlier)
        began, cases, stimuli = time.monotonic(), 0, set[str]()

        async def play(case: Case) -> CaseResult:
            nonlocal cases
            outcome = await self._play(case, stimuli)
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
            passed=None if failures else self._pass(scenario, stimuli),
        )

    async def _play(self, case: Case, stimuli: set[str]) -> CaseResult:
        """Play a case, and again if it could have triggered an omitted automation."""
        selection = self._selection
        stimuli |= known_stimuli(case)
        selected = selection.select(stimuli)
        while True:
            arguments = selection.part(selected), case, self._policies, self._grace
            try:
                outcome = await self._sandbox.run(job, *arguments)
            except WorkerEnded as error:
                message = f"The sandbox ended. {error}."
                return CaseResult(failures=(Failure("error", message, case.location),))
            stimuli |= outcome.stimuli
            if selected == (selected := selection.select(stimuli)):
                return outcome

    def _pass(self, scenario: Scenario, stimuli: Collection[str]) -> PassRecord:
        relations = scenario.relations and (scenario.relations, self._seed)
        fingerprint = self._selection.fingerprint(stimuli, scenario.case, relations)
        return PassRecord(frozenset(stimuli), fingerprint)


async def job(
    home: Configuration, case: Case, policies: Sequence[Policy], grace: float
) -> CaseResult:
    """Play a case on the whole of a home, in the sandbox."""
    from .case_player import play  # noqa: PLC0415 - it imports much of Home Assistant

    return await play(home, case, policies, grace)
