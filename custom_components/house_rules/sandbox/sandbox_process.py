"""The sandbox's process, from the outside and from the inside."""

import asyncio
import gc
import logging
import pickle
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp
from typing import Any, Concatenate, Self

from ..model.configuration import Configuration
from ..worker.delta_pickle import Payload
from ..worker.worker_process import WorkerEnded, WorkerFailed, WorkerProcess
from .confinement import ENVIRONMENT, allow_cpu, confine
from .virtual_clock import VirtualLoop

__all__ = ["Sandbox", "WorkerEnded", "WorkerFailed"]

type Job[**P, T] = Callable[Concatenate[Configuration, P], Coroutine[Any, Any, T]]

CPU_SECONDS = 120


class Sandbox:
    """Starts with its first job, and then runs any number, one at a time."""

    def __init__(self, cpu_seconds: float = CPU_SECONDS) -> None:
        """`cpu_seconds` is what each job may use."""
        self._child: WorkerProcess[_Order, bytes] = WorkerProcess(_Worker, ENVIRONMENT)
        self._cpu_seconds = cpu_seconds
        self._folder: str | None = None
        self._lock = asyncio.Lock()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def run[**P, T](
        self, job: Job[P, T], home: Configuration, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Return what `await job(home, ...)` does in the sandbox.

        The job is a module's function. It, its arguments and its result are pickled.
        `WorkerFailed` is an exception in the job, and `WorkerEnded` is the end of the
        process, as at a limit. After either, the next job starts a new one.
        """
        async with self._lock:
            if self._folder is None:
                self._folder = await asyncio.to_thread(mkdtemp, prefix="house_rules_")
            call = pickle.dumps((job, args, kwargs))
            order = _Order(self._folder, self._cpu_seconds, home, call)
            answer = await self._child.async_ask(Payload(order, _parts(home)))
        result: T = pickle.loads(answer)  # noqa: S301 - from our own process
        return result

    async def close(self) -> None:
        """End the process, with any job that it has, and leave nothing behind."""
        self._child.stop()
        async with self._lock:
            await self._child.async_end()
            if folder := self._folder:
                self._folder = None
                await asyncio.to_thread(rmtree, folder, ignore_errors=True)


@dataclass(frozen=True, slots=True)
class _Order:
    folder: str
    cpu_seconds: float
    home: Configuration
    #: Pickled apart, since a parcel would flatten classes from other packages.
    call: bytes


class _Worker:
    """A `child.Worker`. Nothing of Home Assistant is imported before it is made."""

    def __init__(self) -> None:
        logging.getLogger().addHandler(logging.NullHandler())
        self._loop = VirtualLoop()
        self._loop.take_over_the_clock()
        import_module(".simulated_home", __package__)
        gc.freeze()
        self._confined = False

    def __call__(self, order: _Order) -> Payload[bytes]:
        if not self._confined:
            confine(Path(order.folder))
            self._confined = True
        allow_cpu(order.cpu_seconds)
        job, args, kwargs = pickle.loads(order.call)  # noqa: S301
        result = self._loop.run_until_complete(job(order.home, *args, **kwargs))
        return Payload(pickle.dumps(result))


def _parts(home: Configuration) -> list[object]:
    """Return what travels piece by piece, and only once for jobs that share it."""
    return [
        *home.inventory.entities.values(),
        *home.automations,
        *home.scripts.values(),
        *home.scenes.values(),
    ]
