"""Starts and stops the process."""

import asyncio
import base64
import json
import re
import secrets
import shutil
import socket
import sys
from asyncio.subprocess import DEVNULL, STDOUT, Process
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import distributions
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bcrypt
from homeassistant.components.http import config as http

from .client import Client

INTEGRATION = Path(__file__).parents[2] / "custom_components" / "house_rules"
HOST = "127.0.0.1"
USER = "demo"
START_SECONDS = 240
STOP_SECONDS = 30
#: The warnings and errors that any instance of ours logs, whatever is installed.
_INEVITABLE = re.compile(
    "We found a custom integration|Skipping pip installation|ffmpeg|turbojpeg"
    "|aiohasupervisor|aiohttp_fast_zlib|No previously saved temperature",
    re.IGNORECASE,
)
_COMPLAINT = re.compile(r" (WARNING|ERROR|CRITICAL) \(|Warning: ")


@dataclass(frozen=True, kw_only=True, slots=True)
class Instance:
    """A Home Assistant that has finished starting."""

    url: str
    user: str
    password: str
    #: Logged in as that user, who is the owner.
    client: Client
    folder: Path
    log: Path
    process: Process

    def complaints(self) -> list[str]:
        """Return the log's warnings and errors. A blocking call is one of them."""
        lines = filter(_COMPLAINT.search, _read(self.log).splitlines())
        return [line for line in lines if not _INEVITABLE.search(line)]


@dataclass(frozen=True, kw_only=True, slots=True)
class Installation:
    """A configuration folder, on which Home Assistant can be run again and again."""

    folder: Path
    port: int
    password: str

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Instance]:
        """Run Home Assistant, with a new log."""
        log = self.folder.with_name("hass.log")
        process = await _spawn(self.folder, log)
        try:
            await _started(process, log)
            url = f"http://{HOST}:{self.port}"
            async with Client.logged_in(url, USER, self.password) as client:
                yield Instance(
                    url=url,
                    user=USER,
                    password=self.password,
                    client=client,
                    folder=self.folder,
                    log=log,
                    process=process,
                )
        finally:
            await _stop(process)


@contextmanager
def installed(
    configuration: Path, *, integrations: Iterable[Path] = ()
) -> Iterator[Installation]:
    """Copy a folder, and add House Rules and any more custom integrations."""
    with TemporaryDirectory(prefix="house-rules-") as temporary:
        folder = Path(temporary, "config")
        port, password = _free_port(), secrets.token_urlsafe(9)
        _install(folder, configuration, [INTEGRATION, *integrations])
        _skip_onboarding(folder, port, password)
        yield Installation(folder=folder, port=port, password=password)


@asynccontextmanager
async def running(
    configuration: Path, *, integrations: Iterable[Path] = ()
) -> AsyncIterator[Instance]:
    """Run Home Assistant once, on a folder that is `installed`."""
    with installed(configuration, integrations=integrations) as installation:
        async with installation.running() as instance:
            yield instance


def _free_port() -> int:
    with socket.create_server((HOST, 0)) as server:
        return int(server.getsockname()[1])


def _install(folder: Path, configuration: Path, integrations: list[Path]) -> None:
    copies = {configuration: folder}
    copies |= {path: folder / "custom_components" / path.name for path in integrations}
    # Contents only: the originals may be read-only, and Home Assistant writes here.
    for source, target in copies.items():
        for path in source.rglob("*"):
            if path.is_file() and "__pycache__" not in path.parts:
                copy = target / path.relative_to(source)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, copy)
    # A namespace package would give way to the checkout's, where that is installed.
    if any(distributions(name="ha-house-rules")):
        (folder / "custom_components" / "__init__.py").touch()


def _skip_onboarding(folder: Path, port: int, password: str) -> None:
    def store(key: str, data: dict[str, Any], version: int, minor: int = 1) -> None:
        contents = {"key": key, "version": version, "minor_version": minor}
        (folder / ".storage" / key).write_text(json.dumps(contents | {"data": data}))

    (folder / ".storage").mkdir(exist_ok=True)
    done = ["user", "core_config", "analytics", "integration"]
    store("onboarding", {"done": done}, version=4)

    hashed = base64.b64encode(bcrypt.hashpw(password.encode(), bcrypt.gensalt()))
    user = {"username": USER, "password": hashed.decode()}
    store("auth_provider.homeassistant", {"users": [user]}, version=1)

    # `http:` in YAML is only a trial: five minutes on, Home Assistant would restart
    # and listen on every interface.
    server = http.HTTP_STORAGE_SCHEMA({"server_host": [HOST], "server_port": port})
    server |= {"created_at": datetime.now(UTC).isoformat()}
    server |= {"error": None, "error_message": None}
    settings = {"stable": server, "pending": None, "yaml_migration_done": True}
    store("http", settings, http.STORAGE_VERSION, http.STORAGE_MINOR_VERSION)


async def _spawn(folder: Path, log: Path) -> Process:
    boot = Path(__file__).with_name("boot.py")
    options = ["--config", str(folder), "--skip-pip", "--verbose", "--log-no-color"]
    with log.open("wb") as output:
        return await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-u", str(boot), *options),
            stdin=DEVNULL,
            stdout=output,
            stderr=STDOUT,
            cwd=folder,
            process_group=0,  # Ctrl-C is for us. We then stop it in good order.
        )


async def _started(process: Process, log: Path) -> None:
    """Wait for the end of start-up. The web server answers well before that."""
    deadline = asyncio.get_running_loop().time() + START_SECONDS
    while "Home Assistant initialized" not in (text := _read(log)):
        late = asyncio.get_running_loop().time() > deadline
        if late or process.returncode is not None or "recovery mode" in text:
            tail = "\n".join(text.splitlines()[-30:])
            raise RuntimeError(f"Home Assistant did not start:\n{tail}")
        await asyncio.sleep(0.2)


def _read(log: Path) -> str:
    return log.read_text(errors="replace")


async def _stop(process: Process) -> None:
    with suppress(ProcessLookupError):
        process.terminate()
        try:
            await asyncio.wait_for(process.wait(), STOP_SECONDS)
        except TimeoutError:
            process.kill()
            await process.wait()
