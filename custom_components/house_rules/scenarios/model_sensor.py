"""Has a model report to the stage, as a real sensor would."""

import asyncio
from typing import Any

from homeassistant.const import STATE_UNAVAILABLE, STATE_UNKNOWN

from ..logic.functions import parsed
from ..model.errors import ConfigError
from .case_context import CaseContext
from .scenario import SensorModel
from .sensor_models import PHYSICS, NoReading


class Sensor:
    """Goes on from any state that a step gives it, and is silent while unavailable."""

    def __init__(self, case_context: CaseContext, model: SensorModel) -> None:
        self.model, self._case_context = model, case_context
        #: Why it has never had a reading, if it has not.
        self.trouble: str | None = None
        self._has_read = False
        #: Unrounded, so that a slow drift adds up.
        self._value: Any = None
        self._shown = STATE_UNKNOWN

    async def keep_reading(self) -> None:
        """Read at the model's interval, for as long as the stage lasts."""
        simulation, every = self._case_context.simulation, self.model.every
        at_rest = None
        while True:
            await asyncio.sleep(every)
            # The same inputs give the same reading. Templates see the clock by minutes.
            inputs = len(simulation.timeline.moments), simulation.seconds // 60
            if inputs != at_rest:
                before = self._value
                await self.read(every)
                at_rest = inputs if self._value == before else None

    async def read(self, elapsed: float) -> None:
        """Take one reading, and report it if it is a new one."""
        model, case_context = self.model, self._case_context
        state = case_context.get(model.entity_id)["state"]
        if state not in (self._shown, STATE_UNAVAILABLE, STATE_UNKNOWN):
            self._value = parsed(state)
        advance = PHYSICS[model.kind].advance
        try:
            self._value = advance(case_context, model.options, self._value, elapsed)
        except (NoReading, ConfigError, ArithmeticError) as error:
            self.trouble = None if self._has_read else str(error).rstrip(".")
            return
        self._has_read, self.trouble = True, None
        if state == STATE_UNAVAILABLE:
            return
        if (reading := _as_state(self._value, model.precision)) != state:
            await case_context.simulation.set(model.entity_id, reading)
        self._shown = case_context.get(model.entity_id)["state"]


def _as_state(value: Any, precision: int) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, int | float):
        return f"{round(value, precision) + 0:.15g}"
    return STATE_UNKNOWN if value is None else str(value)
