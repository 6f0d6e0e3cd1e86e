"""Replays the running recorder's history, in small steps so as not to delay it."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from functools import partial
from itertools import batched
from typing import Any

from homeassistant.core import HomeAssistant
from homeassistant.helpers.recorder import DATA_INSTANCE, async_migration_in_progress
from homeassistant.helpers.singleton import singleton
from homeassistant.util import dt as dt_util
from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from ...compiler.policies.policy_config import PolicyConfig
from ...const import DOMAIN
from ...history.replay.recorded_entities import as_recorded
from ...history.replay.replayer import Replayer
from ...history.sources.recorder_tables import LiveKnowledge, RecorderHistory
from ...model.configuration import Configuration
from ..action_errors import failed_call

#: The rows in one step: some tens of milliseconds of work on a Raspberry Pi.
SLICE_ROWS = 1_000
#: The most episodes in a replay. More would take over 30 MB.
MOST_EPISODES = 100_000
#: While the recorder has more than this to write, replay waits.
_BACKLOG = 500
_SECONDS_BETWEEN_LOOKS = 0.5
_LOOKUPS = 100


@singleton(f"{DOMAIN}_replay")
def _one_at_a_time(_hass: HomeAssistant) -> asyncio.Lock:
    return asyncio.Lock()


def is_recording(hass: HomeAssistant) -> bool:
    """Return whether there is a recorder whose database can be read."""
    return (
        "recorder" in hass.config.components
        and hass.data[DATA_INSTANCE].recording
        and not async_migration_in_progress(hass)
    )


async def async_replay_recorder(
    hass: HomeAssistant,
    configuration: Configuration,
    policy_config: PolicyConfig,
    period: tuple[float, float],
    limit: int,
) -> dict[str, Any]:
    """Return a replay in the public format, with its latest `limit` episodes."""
    replayer = await async_play_recorder(hass, configuration, policy_config, period)
    return await async_step(hass, lambda: replayer.result().as_dict(limit))


async def async_play_recorder(
    hass: HomeAssistant,
    configuration: Configuration,
    policy_config: PolicyConfig,
    period: tuple[float, float],
) -> Replayer:
    """Return a replayer that has run through the whole period."""
    # Compiling kernels would hold one of the recorder's threads for seconds.
    tuning = replace(policy_config.tuning, backend="python")
    policy_config = replace(policy_config, tuning=tuning)
    step = partial(async_step, hass)
    inventory, zone = configuration.inventory, dt_util.get_default_time_zone()
    async with async_recorder_history(hass) as history:
        gone = history.entities.keys() - inventory.entities.keys()
        for some in batched(gone, _LOOKUPS, strict=False):
            inventory = await step(partial(as_recorded, inventory, history, some))
        configuration = replace(configuration, inventory=inventory)
        replayer = await step(
            partial(Replayer, configuration, policy_config, history, zone, *period)
        )
        steps = replayer.steps()
        while await step(partial(next, steps, None)) is not None:
            if replayer.episodes > MOST_EPISODES:
                raise failed_call("too_many_episodes", count=f"{MOST_EPISODES:,}")
        return replayer


@asynccontextmanager
async def async_recorder_history(hass: HomeAssistant) -> AsyncIterator[RecorderHistory]:
    """Lend the recorder's history to one reader at a time, who uses `async_step`."""
    recorder = hass.data[DATA_INSTANCE]
    is_recorded = recorder.entity_filter or (lambda _entity_id: True)

    @contextmanager
    def connect() -> Iterator[Connection]:
        with recorder.get_session() as session:
            yield session.connection()

    async with _one_at_a_time(hass):
        now = time.time()
        states = {state.entity_id: state for state in hass.states.async_all()}
        await recorder.async_block_till_done()
        present = LiveKnowledge(now, states, is_recorded)
        read = partial(RecorderHistory, connect, slice_rows=SLICE_ROWS, present=present)
        yield await async_step(hass, read)


async def async_step[T](hass: HomeAssistant, work: Callable[[], T]) -> T:
    """Do a little work in the recorder's executor, then rest for as long as it took.

    A thread that never rested would make the event loop queue for the GIL all along.
    """

    def work_and_rest() -> T:
        began = time.thread_time()
        result = work()
        time.sleep(time.thread_time() - began)
        return result

    recorder = hass.data[DATA_INSTANCE]
    while recorder.backlog > _BACKLOG:  # noqa: ASYNC110 (the recorder has no such event)
        await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
    try:
        return await recorder.async_add_executor_job(work_and_rest)
    except SQLAlchemyError as error:
        cause = str(getattr(error, "orig", error))
        raise failed_call("recorder_failed", error=cause) from error
