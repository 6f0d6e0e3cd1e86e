"""Runs a worker in a child process, and exchanges questions and answers with it.

The process has a low priority, is killed first when memory runs out, and never outlives
Home Assistant. Nothing here imports Home Assistant, so the worker decides how to.
"""

import asyncio
import ctypes
import os
import pkgutil
import signal
import struct
import sys
import traceback
from asyncio.subprocess import PIPE, Process
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from ..model.pacing import paced
from .delta_pickle import Packer, Payload, Unpacker
from .garbage_collection import collect_seldom

type Tell[A] = Callable[[Payload[A]], None]
"""Sends a partial answer, while the worker goes on."""

type Worker[Q, A] = Callable[[Q, Tell[A]], Payload[A]]
"""Answers one question after another, and may remember the earlier ones."""

NICENESS = 10
_LENGTH = struct.Struct("!Q")
_PR_SET_PDEATHSIG = 1

#: Imports our modules under their usual names, but skips the integration's `__init__`.
_BOOT = """
import importlib, sys, types
_, module, folder, worker, *sys.path = sys.argv
package = module.removesuffix(".worker.worker_process")
for name in (package.partition(".")[0], package):
    sys.modules[name] = types.ModuleType(name)
sys.modules[package].__path__ = [folder]
importlib.import_module(module).serve(worker)
"""


class WorkerFailed(Exception):
    """An exception that the worker raised, as text. Its traceback is a note on this."""


class WorkerEnded(Exception):
    """The error that the child process could not start, or ended without an answer."""


class _Partial(NamedTuple):
    """An answer that more will follow."""

    answer: Any


class WorkerProcess[Q, A]:
    """A child process that answers questions, and is started or restarted on demand."""

    def __init__(
        self, worker: type[Any], environment: Mapping[str, str] | None = None
    ) -> None:
        """The process makes one instance of the class `worker`, to use as its `Worker`.

        `environment` adds to the environment variables that it inherits.
        """
        self._environment = environment or {}
        self._worker = f"{worker.__module__}:{worker.__qualname__}"
        self._process: Process | None = None
        self._packer, self._unpacker = Packer(), Unpacker()
        self._lock = asyncio.Lock()
        self._stopped = False

    @property
    def pid(self) -> int | None:
        """The id of the process, while there is one."""
        process = self._process
        return process.pid if process and process.returncode is None else None

    async def async_ask(
        self,
        question: Payload[Q],
        on_partial: Callable[[A], Awaitable[None]] | None = None,
    ) -> A:
        """Return the worker's answer. Any failure, or cancelling, ends the process."""
        async with self._lock:
            try:
                return await self._async_exchange(question, on_partial)
            except BaseException:
                await self._async_reap()
                raise

    def stop(self) -> None:
        """Kill the process. The present question fails, and so do any later ones."""
        self._stopped = True
        self._kill()

    async def async_end(self) -> None:
        """End the process once no question is open, and wait until it is gone."""
        async with self._lock:
            await self._async_reap()

    async def _async_exchange(
        self, question: Payload[Q], on_partial: Callable[[A], Awaitable[None]] | None
    ) -> A:
        process = self._process if self.pid else await self._async_start()
        assert process and process.stdin and process.stdout  # noqa: PT018
        try:
            async for piece in paced(self._packer.pieces(question)):
                process.stdin.write(_LENGTH.pack(len(piece)) + piece)
                await process.stdin.drain()
            async for _ in paced(count()):  # A read yields only if no data is waiting.
                (size,) = _LENGTH.unpack(await process.stdout.readexactly(_LENGTH.size))
                piece = await process.stdout.readexactly(size)
                if not (payload := self._unpacker.take(piece)):
                    continue
                if not isinstance(payload.value, _Partial):
                    break
                if on_partial:
                    await on_partial(payload.value.answer)
        except ConnectionError, asyncio.IncompleteReadError:
            raise WorkerEnded(_describe_exit(await process.wait())) from None
        assert payload
        if isinstance(payload.value, WorkerFailed):
            raise payload.value
        answer: A = payload.value
        return answer

    async def _async_start(self) -> Process:
        await self._async_reap()
        folder = str(Path(__file__).parents[1])
        try:
            self._process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-c", _BOOT, __name__, folder, self._worker),
                *sys.path,
                stdin=PIPE,
                stdout=PIPE,
                env={**os.environ, **self._environment},
                start_new_session=True,  # Ctrl-C is for Home Assistant.
            )
        except OSError as error:
            raise WorkerEnded(f"It could not be started: {error.strerror}") from error
        if self._stopped:
            self._kill()
        return self._process

    def _kill(self) -> None:
        if self._process:
            with suppress(ProcessLookupError):
                self._process.kill()

    async def _async_reap(self) -> None:
        self._kill()
        process, self._process = self._process, None
        self._packer, self._unpacker = Packer(), Unpacker()
        if process:
            await process.communicate()


def _describe_exit(status: int) -> str:
    if status == -signal.SIGKILL:
        return "It was killed, which usually means that memory ran out"
    if status < 0:
        return f"It crashed: {signal.strsignal(-status)}"
    return f"It exited with status {status}"


def serve(worker_name: str) -> None:
    """Run in the child: answer each question on standard input, until that closes."""
    _lower_priority()
    collect_seldom()
    questions, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not get mixed into the answers.
    worker: Worker[Any, Any] = pkgutil.resolve_name(worker_name)()
    packer, unpacker = Packer(), Unpacker()

    def send(payload: Payload[Any]) -> None:
        for piece in packer.pieces(payload):
            answers.write(_LENGTH.pack(len(piece)) + piece)
        answers.flush()

    def tell(payload: Payload[Any]) -> None:
        send(Payload(_Partial(payload.value), payload.parts))

    while header := questions.read(_LENGTH.size):
        if question := unpacker.take(questions.read(*_LENGTH.unpack(header))):
            send(answer_of(worker, question.value, tell))


def answer_of[Q](worker: Worker[Q, Any], question: Q, tell: Tell[Any]) -> Payload[Any]:
    """Return a worker's answer, or the `WorkerFailed` that takes its place."""
    try:
        return worker(question, tell)
    except WorkerFailed as failure:
        return Payload(failure)
    except Exception as error:  # noqa: BLE001 - it is raised again at the other end
        return Payload(failure_for(error))


def failure_for(error: Exception, redact: Callable[[str], str] = str) -> WorkerFailed:
    """Return an exception as a `WorkerFailed`, which can always be pickled."""
    failure = WorkerFailed(redact(repr(error)))
    failure.add_note(redact("".join(traceback.format_exception(error))))
    return failure


def _lower_priority() -> None:
    os.nice(NICENESS)
    if sys.platform == "linux":
        # A closed pipe is noticed only between questions, and this also during one.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        with suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")
