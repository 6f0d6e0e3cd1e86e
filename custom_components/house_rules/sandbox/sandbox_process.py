"""Starts the sandbox's process and runs jobs in it. Both sides are here."""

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
from ..worker.worker_process import WorkerProcess
from .confinement import ENVIRONMENT, allow_cpu, confine
from .virtual_clock import VirtualLoop

type Job[**P, T] = Callable[Concatenate[Configuration, P], Coroutine[Any, Any, T]]

CPU_SECONDS = 120


class Sandbox:
    """A confined process that runs jobs one at a time. It starts with its first job."""

    def __init__(self, cpu_seconds: float = CPU_SECONDS) -> None:
        """`cpu_seconds` is the CPU time that each job may use."""
        self._process: WorkerProcess[_Request, bytes] = WorkerProcess(
            _Worker, ENVIRONMENT
        )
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
        """Run `await job(home, ...)` in the sandbox, and return its result.

        The job must be a module-level function, since it is pickled with its arguments.
        Raise `WorkerFailed` if the job raises, and `WorkerEnded` if the process ends,
        as it does at a limit. After either, the next job starts a new process.
        """
        async with self._lock:
            if self._folder is None:
                self._folder = await asyncio.to_thread(mkdtemp, prefix="house_rules_")
            call = pickle.dumps((job, args, kwargs))
            request = _Request(self._folder, self._cpu_seconds, home, call)
            answer = await self._process.async_ask(Payload(request, _parts(home)))
        result: T = pickle.loads(answer)  # noqa: S301 - from our own process
        return result

    async def close(self) -> None:
        """End the process, even during a job, and delete its temporary folder."""
        self._process.stop()
        async with self._lock:
            await self._process.async_end()
            if folder := self._folder:
                self._folder = None
                await asyncio.to_thread(rmtree, folder, ignore_errors=True)


@dataclass(frozen=True, slots=True)
class _Request:
    """A request to run one job, as it is sent to the sandbox's process."""

    folder: str
    cpu_seconds: float
    home: Configuration
    #: Pickled separately, since `delta_pickle` flattens other packages' classes.
    call: bytes


class _Worker:
    """The job runner inside the process. Create it before importing Home Assistant."""

    def __init__(self) -> None:
        logging.getLogger().addHandler(logging.NullHandler())
        self._loop = VirtualLoop()
        self._loop.patch_wall_clock()
        import_module(".simulated_home", __package__)
        gc.freeze()
        self._confined = False

    def __call__(self, request: _Request, _tell: object) -> Payload[bytes]:
        if not self._confined:
            confine(Path(request.folder))
            self._confined = True
        allow_cpu(request.cpu_seconds)
        job, args, kwargs = pickle.loads(request.call)  # noqa: S301
        result = self._loop.run_until_complete(job(request.home, *args, **kwargs))
        return Payload(pickle.dumps(result))


def _parts(home: Configuration) -> list[object]:
    """Return the objects that are sent separately, and only once for several jobs."""
    return [
        *home.inventory.entities.values(),
        *home.automations,
        *home.scripts.values(),
        *home.scenes.values(),
    ]
