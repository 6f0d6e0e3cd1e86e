"""Raises repairs for mistakes in policies, empty sets and a backend that cannot run."""

import time
from collections.abc import Callable, Collection, Iterable
from math import inf

from homeassistant.config_entries import ConfigEntry
from homeassistant.core import HomeAssistant, callback
from homeassistant.helpers.issue_registry import IssueSeverity
from homeassistant.util import slugify

from ...compiler.policies.policy_config import PolicyConfig
from ...loaders.secrets.known_secrets import known_secrets
from ...model.errors import ConfigError
from ...model.inventory import Inventory
from ...monitor.backends import BACKENDS
from .. import markdown
from ..debounced_job import DebouncedJob
from ..monitoring.policy_status import faults_of
from .issue_manager import Issue, IssueManager
from .missing_names import async_missing


class PolicyRepairs:
    """The repairs for policies' mistakes and empty sets, and for a failed backend."""

    def __init__(
        self,
        hass: HomeAssistant,
        entry: ConfigEntry,
        issues: IssueManager,
        inputs: Callable[[], tuple[PolicyConfig, Inventory]],
        changed: Callable[[str], None],
    ) -> None:
        """`changed` is told of each policy whose `faults` have changed."""
        self.job = DebouncedJob(hass, entry, self._async_inspect)
        self.mistakes: list[ConfigError] = []
        self.empty_sets: dict[str, list[str]] = {}
        #: For each policy that has been inspected, what may keep it from being broken.
        self.faults: dict[str, list[str]] = {}
        #: Until this time, entities that are not there may still be on their way.
        self.patient_until = -inf
        self._hass = hass
        self._issues = issues
        self._inputs = inputs
        self._changed = changed

    @callback
    def async_backend_failed(self, error: BaseException | None) -> None:
        """Raise the repair for a backend that was asked for by name, or clear it."""
        issue = None
        if error and BACKENDS[backend := self._inputs()[0].tuning.backend].insisted:
            said = {"backend": backend, "error": markdown.text(repr(error))}
            issue = Issue("backend_failed", said)
        self._issues.async_set("backend_failed", issue)

    async def _async_inspect(self) -> None:
        policy_config, inventory = self._inputs()
        patience = self.patient_until - time.time()
        backend = policy_config.tuning.backend
        missing = await async_missing(
            self._hass, policy_config, inventory, entities=patience <= 0
        )
        misfits, empty, obstacle = await self._hass.async_add_executor_job(
            lambda: (
                policy_config.misfits(inventory),
                policy_config.empty_sets(inventory),
                BACKENDS[backend].obstacle(),
            )
        )
        if self.job.stopped:
            return
        placeholders = {"backend": backend, "cause": markdown.text(obstacle)}
        fallback = Issue("backend_unavailable", placeholders) if obstacle else None
        self._issues.async_set("backend", fallback)
        hide = known_secrets(self._hass).text
        self.empty_sets = empty = {k: [*map(hide, names)] for k, names in empty.items()}
        self.mistakes = [*policy_config.mistakes, *missing, *misfits]
        before = self.faults
        self.faults = faults_of(policy_config, missing + misfits, empty)
        for policy_id, faults in self.faults.items():
            if before.get(policy_id) != faults:
                self._changed(policy_id)
        issues = {
            f"misfit_{i}": Issue("misfit", {"policy": i, "mistakes": _bullets(lines)})
            for i, lines in self._by_policy(misfits).items()
        }
        self._issues.async_replace("misfit_", issues)
        repairs = self._repairs(policy_config, missing)
        for policy in policy_config.policies:
            # An Ignore of one typo must not hide that another has stopped the policy.
            if (issue_id := f"mistake_in_{policy.id}") not in repairs:
                self._issues.async_forget_ignore(issue_id)
        self._issues.async_replace("mistake_", repairs)
        if patience > 0:
            self.job.async_request(patience)
            return
        names = {policy.id: policy.name for policy in policy_config.policies}
        explained = {mistake.policy for mistake in missing}
        issues = {
            f"empty_{policy_id}": Issue(
                "empty_set", {"name": names[policy_id], "sets": _bullets(sets)}
            )
            for policy_id, sets in empty.items()
            if policy_id not in explained
        }
        self._issues.async_replace("empty_", issues)

    def _repairs(
        self, policy_config: PolicyConfig, missing: list[ConfigError]
    ) -> dict[str, Issue]:
        """Return the repairs for mistakes, by their ids.

        Ignoring an entity that is away must not hide that its policy has stopped.
        """
        repairs = {}
        for policy_id, lines in self._by_policy(policy_config.mistakes).items():
            if policy_id:
                placeholders = {"policy": policy_id, "mistakes": _bullets(lines)}
                runs = any(policy.id == policy_id for policy in policy_config.policies)
                key = "mistake_in_running_policy" if runs else "mistake_in_policy"
                issue = Issue(key, placeholders, IssueSeverity.ERROR)
                repairs[f"mistake_in_{slugify(policy_id)}"] = issue
            else:
                placeholders = {"mistakes": _bullets(lines)}
                issue = Issue("mistake", placeholders, IssueSeverity.ERROR)
                repairs["mistake_yaml"] = issue
        for policy_id, lines in self._by_policy(missing).items():
            placeholders = {"policy": policy_id, "mistakes": _bullets(lines)}
            issue = Issue("missing_in_policy", placeholders)
            repairs[f"mistake_missing_in_{policy_id}"] = issue
        return repairs

    def _by_policy(self, mistakes: Iterable[ConfigError]) -> dict[str, list[str]]:
        lines: dict[str, list[str]] = {}
        for mistake in mistakes:
            lines.setdefault(mistake.policy or "", []).append(self._line(mistake))
        return lines

    def _line(self, mistake: ConfigError) -> str:
        if mistake.location is None:
            return mistake.explanation
        location = mistake.location.relative_to(self._hass.config.config_dir)
        return f"{location}: {mistake.explanation}"


def _bullets(lines: Collection[str]) -> str:
    return markdown.bullets(map(markdown.text, lines), of=lines)
