"""The dialog of a conflict's repair: its fixes, a trial in the sandbox, and Ignore."""

import asyncio
from typing import Any

from homeassistant.components.repairs import RepairsFlow, RepairsFlowResult
from homeassistant.core import HomeAssistant
from homeassistant.helpers import issue_registry as ir

from .analysis.report.findings import Finding
from .const import DOMAIN
from .runtime.conflicts.conflict_repairs import finding_id, trial_markdown
from .runtime.runtime_data import running_data


async def async_create_fix_flow(
    _hass: HomeAssistant, _issue_id: str, _data: dict[str, Any] | None
) -> RepairsFlow:
    """Return the dialog for a conflict. No other repair has one."""
    return ConflictFlow()


class ConflictFlow(RepairsFlow):
    """The dialog of a conflict's repair.

    It always ends by aborting, since any other end would delete the repair.
    """

    _trial: asyncio.Task[Finding | None] | None = None

    @property
    def _issue(self) -> ir.IssueEntry | None:
        return ir.async_get(self.hass).async_get_issue(DOMAIN, self.issue_id)

    async def async_step_init(self, _input: Any = None) -> RepairsFlowResult:
        """Show the conflict, and what can be done with it."""
        return self._menu("init")

    async def async_step_fixes(self, _input: Any = None) -> RepairsFlowResult:
        """Show the fixes, whose YAML would push the first menu out of sight."""
        return self._menu("fixes")

    async def async_step_sandbox(self, _input: Any = None) -> RepairsFlowResult:
        """Wait for the sandbox."""
        if self._trial is None:
            if (runtime := running_data(self.hass)) is None:
                return self.async_abort(reason="gone")
            trials = runtime.conflicts.trials
            self._trial = self.hass.async_create_background_task(
                trials.async_confirm(finding_id(self.issue_id)), "house_rules trial"
            )
        if self._trial.done():
            return self.async_show_progress_done(next_step_id="outcome")
        return self.async_show_progress(
            step_id="sandbox", progress_action="sandbox", progress_task=self._trial
        )

    async def async_step_outcome(self, _input: Any = None) -> RepairsFlowResult:
        """Show what happened in the sandbox."""
        assert self._trial
        finding = None if self._trial.cancelled() else self._trial.result()
        if finding is None or finding.trial is None:
            return self.async_abort(reason="gone")
        outcome = {"outcome": trial_markdown(finding.trial)}
        return self.async_abort(reason="tried", description_placeholders=outcome)

    async def async_step_ignore(self, _input: Any = None) -> RepairsFlowResult:
        """Do what Ignore does on a repair that has no dialog of its own."""
        return self._set_ignored("ignored", ignore=True)

    async def async_step_unignore(self, _input: Any = None) -> RepairsFlowResult:
        """Undo an Ignore."""
        return self._set_ignored("unignored", ignore=False)

    def _menu(self, step_id: str) -> RepairsFlowResult:
        if (issue := self._issue) is None:
            return self.async_abort(reason="gone")
        placeholders = issue.translation_placeholders or {}
        options = ["sandbox", "unignore" if issue.dismissed_version else "ignore"]
        if step_id == "init" and placeholders.get("fixes"):
            options.insert(0, "fixes")
        return self.async_show_menu(
            step_id=step_id, menu_options=options, description_placeholders=placeholders
        )

    def _set_ignored(self, reason: str, *, ignore: bool) -> RepairsFlowResult:
        if self._issue is None:
            return self.async_abort(reason="gone")
        ir.async_ignore_issue(self.hass, DOMAIN, self.issue_id, ignore)
        return self.async_abort(reason=reason)
