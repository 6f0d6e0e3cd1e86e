"""Runs a sensor model in a simulation, so that it reports as a real sensor would."""

import asyncio
from typing import Any

from homeassistant.const import STATE_UNAVAILABLE, STATE_UNKNOWN

from ..logic.functions import parsed
from ..model.errors import ConfigError
from .case_context import CaseContext
from .scenario import SensorModel
from .sensor_models import MODEL_KINDS, NoReading


class ModelSensor:
    """A simulated sensor whose readings are computed by a `SensorModel`.

    It carries on from any state that a step gives it, and is silent while unavailable.
    """

    def __init__(self, context: CaseContext, model: SensorModel) -> None:
        self.model, self._context = model, context
        #: If it has never had a reading, the reason.
        self.error: str | None = None
        self._has_read = False
        #: Unrounded, so that a slow drift adds up.
        self._value: Any = None
        self._reported = STATE_UNKNOWN

    async def keep_reading(self) -> None:
        """Read at the model's interval, until the simulation ends."""
        simulation, every = self._context.simulation, self.model.every
        stable_inputs = None
        while True:
            await asyncio.sleep(every)
            # The same inputs give the same reading. Templates see the clock by minutes.
            inputs = len(simulation.timeline.entries), simulation.seconds // 60
            if inputs != stable_inputs:
                before = self._value
                await self.read(every)
                stable_inputs = inputs if self._value == before else None

    async def read(self, elapsed: float) -> None:
        """Take one reading, and report it if it is a new one."""
        model, context = self.model, self._context
        state = context.get(model.entity_id)["state"]
        if state not in (self._reported, STATE_UNAVAILABLE, STATE_UNKNOWN):
            self._value = parsed(state)
        advance = MODEL_KINDS[model.kind].advance
        try:
            self._value = advance(context, model.options, self._value, elapsed)
        except (NoReading, ConfigError, ArithmeticError) as error:
            self.error = None if self._has_read else str(error).rstrip(".")
            return
        self._has_read, self.error = True, None
        if state == STATE_UNAVAILABLE:
            return
        if (reading := _as_state(self._value, model.precision)) != state:
            await context.simulation.set(model.entity_id, reading)
        self._reported = context.get(model.entity_id)["state"]


def _as_state(value: Any, precision: int) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, int | float):
        return f"{round(value, precision) + 0:.15g}"
    return STATE_UNKNOWN if value is None else str(value)
