"""Remembers which scenarios passed, outside the configuration folder."""

import json
from hashlib import sha256
from pathlib import Path

from homeassistant.const import __version__ as ha_version
from homeassistant.util.file import WriteError, write_utf8_file

from ...model.errors import ConfigError
from ...monitor.backends.kernel_builder import user_cache
from ...scenarios.runner import PassRecord
from ...scenarios.suite import Scenario

VERSION = 1


class PassCache:
    """A file of the scenarios that passed for one home, which `--changed` can skip."""

    def __init__(self, home: Path, cache: Path | None) -> None:
        folder = (cache or user_cache()).expanduser().resolve()
        self._path = folder / f"{sha256(bytes(home)).hexdigest()[:16]}.json"
        self._is_inside = folder.is_relative_to(home)
        if cache and self._is_inside:
            raise ConfigError("--cache must be outside the configuration folder")
        self._code_digest = _code_digest()
        self._passes: dict[str, PassRecord] = {}
        try:
            data = json.loads(self._path.read_bytes())
            if (data["version"], data["program"]) == (VERSION, self._code_digest):
                self._passes = {
                    key: PassRecord(
                        frozenset(map(str, each["news"])), each["fingerprint"]
                    )
                    for key, each in data["passed"].items()
                }
        except OSError, ValueError, LookupError, TypeError, AttributeError:
            pass

    def get(self, scenario: Scenario) -> PassRecord | None:
        """Return a scenario's last result, if that was a pass."""
        return self._passes.get(_key(scenario))

    def put(self, scenario: Scenario, passed: PassRecord | None) -> None:
        """Record a scenario's pass, or with None forget it."""
        if passed:
            self._passes[_key(scenario)] = passed
        else:
            self._passes.pop(_key(scenario), None)

    def save(self) -> ConfigError | None:
        """Write the file, or return why that cannot be done."""
        passed = {
            key: {"news": sorted(each.news), "fingerprint": each.fingerprint}
            for key, each in self._passes.items()
        }
        data = {"version": VERSION, "program": self._code_digest, "passed": passed}
        cause = "it is in the configuration folder"
        if not self._is_inside:
            try:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                write_utf8_file(str(self._path), json.dumps(data), private=True)
            except (OSError, WriteError) as error:
                cause = str(error)
            else:
                return None
        return ConfigError(
            f"The results cannot be kept in '{self._path.parent}' for --changed: "
            f"{cause}. Give --cache another folder"
        )


def _key(scenario: Scenario) -> str:
    return sha256(repr((scenario.location.file, scenario.name)).encode()).hexdigest()


def _code_digest() -> str:
    """Return a digest of our code and Home Assistant's version: both affect results."""
    digest = sha256(ha_version.encode())
    for path in sorted(Path(__file__).parents[2].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()
