"""Runs a response's steps as a script, from where they had got to.

Each step is put between two hooks. The first decides what Home Assistant finds in the
step's place, and the second marks the step as done.
"""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import probatio as vol
from homeassistant.const import CONF_CONTINUE_ON_ERROR, CONF_ENABLED
from homeassistant.core import Context, HomeAssistant
from homeassistant.exceptions import TemplateError
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers import trace
from homeassistant.helpers.script import Script, script_stack_cv
from homeassistant.helpers.script_variables import ScriptVariables
from homeassistant.helpers.template import Template, render_complex

from ...const import DOMAIN
from .calls import Call, call_of
from .response import Response

type Step = dict[str, Any]
type Variables = Mapping[str, Any]

_CALLS = (
    cv.SCRIPT_ACTION_CALL_SERVICE,
    cv.SCRIPT_ACTION_DEVICE_AUTOMATION,
    cv.SCRIPT_ACTION_ACTIVATE_SCENE,
    cv.SCRIPT_ACTION_FIRE_EVENT,
)
#: For each kind of step that waits, the key that says for how long.
_WAITS = {
    cv.SCRIPT_ACTION_DELAY: "delay",
    cv.SCRIPT_ACTION_WAIT_TEMPLATE: "timeout",
    cv.SCRIPT_ACTION_WAIT_FOR_TRIGGER: "timeout",
}
_OPTIONS = (CONF_ENABLED, CONF_CONTINUE_ON_ERROR, "response_variable")


@dataclass(frozen=True, kw_only=True, slots=True)
class ScriptHooks:
    """The callbacks by which a resumable script vets calls and reports its progress."""

    #: Returns the call, a narrower one to make instead, or None to skip the step.
    allow: Callable[[Call], Call | None]
    #: A call has failed, and `continue_on_error` has let the run go on.
    tolerated: Callable[[Call, str], None]
    #: The run has nothing in progress but waits.
    waiting: Callable[[], None]
    #: A loop is going round again: whether its last round waited at all.
    looping: Callable[[bool], None]
    progressed: Callable[[], None]


class _Hook(ScriptVariables):
    """A fake `variables` step, which calls a function with the run's variables."""

    def __init__(self, function: Callable[[Variables], None]) -> None:
        super().__init__({})
        self._function = function

    def async_simple_render(self, run_variables: Variables) -> dict[str, Any]:
        self._function(run_variables)
        return {}


def _hook(function: Callable[[Variables], None]) -> Step:
    return {"variables": _Hook(function)}


class ResumableScript:
    """A script run that marks each step in `progress`, so that it can be resumed.

    `PATH` says that the step is done, `PATH:branch` which branch it took, `PATH:round`
    which round its loop is in, and `PATH:due` when its wait is over.
    """

    def __init__(
        self,
        hass: HomeAssistant,
        response: Response,
        hooks: ScriptHooks,
        given: Variables,
    ) -> None:
        self._hass, self._response, self._hooks = hass, response, hooks
        self._progress, self._given = response.progress, given
        #: The steps that are in progress, by their paths.
        self._calls: dict[str, Call] = {}
        self._waits: set[str] = set()
        self._waits_begun = 0

    @property
    def is_waiting(self) -> bool:
        """Whether it has nothing in progress but waits."""
        return bool(self._waits) and not self._calls

    async def async_run(
        self, steps: Mapping[str, Step], name: str, context: Context
    ) -> None:
        """Run the steps that are not done yet. The keys are their paths."""
        # The task has inherited these from whichever script broke the policy.
        trace.trace_clear()
        script_stack_cv.set([])
        hooked = [s for path, step in steps.items() for s in self._hooked(step, path)]
        script = Script(self._hass, hooked, name, DOMAIN, log_exceptions=False)
        try:
            await script.async_run({**self._response.variables, **self._given}, context)
        finally:
            await script.async_unload()

    def _block(self, steps: list[Step], path: str) -> list[Step]:
        return [
            s for n, step in enumerate(steps) for s in self._hooked(step, f"{path}/{n}")
        ]

    def _hooked(self, written: Step, path: str) -> list[Step]:
        kind = cv.determine_script_action(written)
        step, branches = self._with_hooks_inside(written, kind, path)
        options = {key: step[key] for key in _OPTIONS if key in step}
        live: Step = {}

        def chosen(variables: Variables) -> Step | None:
            if path in self._progress or not _is_enabled(step):
                return None
            if (branch := self._progress.get(f"{path}:branch", -1)) >= 0:
                return options | {"sequence": branches[int(branch)]}
            if kind in _WAITS:
                return self._wait(step, _WAITS[kind], path, variables)
            if kind not in _CALLS:
                return step
            call = call_of(self._hass, step, variables)
            if (allowed := self._hooks.allow(call)) is None:
                return None
            self._calls[path] = allowed
            return step if allowed is call else options | allowed._asdict()

        def before(variables: Variables) -> None:
            live.clear()
            live.update(chosen(variables) or step | {CONF_ENABLED: False})

        return [_hook(before), live, _hook(lambda now: self._finish(path, now))]

    def _with_hooks_inside(
        self, written: Step, kind: str, path: str
    ) -> tuple[Step, list[list[Step]]]:
        """Return a step whose blocks have hooks, and its branches if it has any."""
        step, branches = dict(written), list[list[Step]]()

        def branch(steps: list[Step]) -> list[Step]:
            mark = {f"{path}:branch": (n := len(branches))}
            branches.append(self._block(steps, f"{path}/{n}"))
            return [_hook(lambda _: self._progress.update(mark)), *branches[n]]

        if kind == cv.SCRIPT_ACTION_SEQUENCE:
            step["sequence"] = self._block(step["sequence"], path)
        elif kind == cv.SCRIPT_ACTION_PARALLEL:
            step["parallel"] = [
                each | {"sequence": self._block(each["sequence"], f"{path}/{n}")}
                for n, each in enumerate(step["parallel"])
            ]
        elif kind == cv.SCRIPT_ACTION_REPEAT:
            step["repeat"] = self._loop(step["repeat"], path)
        elif kind == cv.SCRIPT_ACTION_CHOOSE:
            options = step["choose"]
            step["choose"] = [o | {"sequence": branch(o["sequence"])} for o in options]
        step |= {k: branch(step[k]) for k in ("then", "else", "default") if k in step}
        return step, branches

    def _loop(self, repeat: Step, path: str) -> Step:
        """Return a loop with hooks. A counted one skips the rounds that are done.

        Any other loop goes on in the round that it had reached.
        """
        is_counted = "count" in repeat or "for_each" in repeat
        body: Step = {"sequence": self._block(repeat["sequence"], path)}
        waits_before = 0

        def begin_round(variables: Variables) -> None:
            nonlocal waits_before
            index = variables["repeat"]["index"]
            reached = self._progress.get(f"{path}:round", 1) if is_counted else 1
            body[CONF_ENABLED] = index >= reached
            if index > reached:
                self._forget(path)
                self._progress[f"{path}:round"] = index
                if not is_counted:
                    self._hooks.looping(self._waits_begun > waits_before)
            waits_before = self._waits_begun

        return repeat | {"sequence": [_hook(begin_round), body]}

    def _wait(self, step: Step, key: str, path: str, variables: Variables) -> Step:
        """Return a step that waits only for the time that is left."""
        with suppress(KeyError, TemplateError, vol.Invalid):
            period = cv.positive_time_period(render_complex(step[key], variables))
            seconds, now = period.total_seconds(), time.time()
            due = self._progress.setdefault(f"{path}:due", now + seconds)
            step = step | {key: min(max(due - now, 0), seconds)}
        self._waits.add(path)
        self._waits_begun += 1
        self._hooks.progressed()
        if self.is_waiting:
            self._hooks.waiting()
        return step

    def _finish(self, path: str, variables: Variables) -> None:
        inside = f"{path}/"
        # A call that is still in progress inside a finished block has failed.
        for each in [p for p in self._calls if p == path or p.startswith(inside)]:
            call = self._calls.pop(each)
            if error := _error_of_previous_step():
                self._hooks.tolerated(call, error)
        self._waits = {p for p in self._waits if p != path and not p.startswith(inside)}
        self._forget(path)
        self._progress[path] = 1
        self._response.variables = {
            name: value
            for name, value in variables.items()
            if name not in self._given and name not in ("context", "repeat")
        }
        self._hooks.progressed()

    def _forget(self, path: str) -> None:
        """Remove the marks inside a step."""
        inside = (f"{path}/", f"{path}:")
        for mark in [mark for mark in self._progress if mark.startswith(inside)]:
            del self._progress[mark]


def _is_enabled(step: Step) -> bool:
    enabled = step.get(CONF_ENABLED, True)
    with suppress(TemplateError):  # It is raised again when the step runs.
        if isinstance(enabled, Template):
            return bool(enabled.async_render(limited=True))
    return bool(enabled)


def _error_of_previous_step() -> str | None:
    """Return what the trace says went wrong just before the hook that is running."""
    block, slash, position = trace.trace_path_get().rpartition("/")
    steps = trace.trace_get(clear=False) or {}
    return steps[f"{block}{slash}{int(position) - 1}"][-1].as_dict().get("error")
