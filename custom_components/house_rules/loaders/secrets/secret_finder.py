"""Works out which secrets are in YAML that Home Assistant has loaded.

Home Assistant keeps no list of them. But a string records the file that it came from,
so one from a secrets file is a secret. A value that records no file, such as a number,
counts as a secret if it equals one.
"""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ...logic.formula import Const
from ...logic.policy import Policy, nodes_of
from ...model.configuration import Configuration, Yaml
from ...model.credentials import SHORTEST, credentials_in, password_helpers
from ...model.errors import ConfigError, locate
from ...model.redaction import REDACTED
from ...model.yaml_nodes import as_mapping, leaves
from ..folder.yaml_files import SECRETS_FILE, YamlReader

#: The name of a secret whose file has changed since Home Assistant read it.
NAMELESS = "…"


@dataclass(frozen=True, slots=True)
class _Candidates:
    """The values in one YAML tree that may be secrets, and the files it came from."""

    #: The values from a secrets file, and those from no known place.
    secret: set[str] = field(default_factory=set)
    unplaced: set[str] = field(default_factory=set)
    #: The codes and passwords, and the values of environment variables.
    credentials: set[str] = field(default_factory=set)
    files: set[str] = field(default_factory=set)


class SecretFinder:
    """A finder of the secrets in a configuration, which scans each YAML tree once."""

    def __init__(self) -> None:
        #: The name of each secret in the secrets files by its text, used or not.
        self.defined: dict[str, str] = {}
        #: Of what `of` last returned, the texts that are codes or passwords.
        self.credentials: set[str] = set()
        self._seen: dict[int, tuple[Yaml, _Candidates]] = {}
        self._helpers = frozenset[str]()

    def of(self, home: Configuration, policies: Sequence[Policy]) -> dict[str, str]:
        """Return the name of each secret that is in use, by its value."""
        responses = [policy.responses for policy in policies]
        trees = [
            *(s for each in responses for s in (*each.on_violation, *each.on_restore)),
            *home.written,
            *home.scenes.values(),
            *home.house_rules,
        ]
        if (helpers := password_helpers(home.inventory)) != self._helpers:
            self._helpers, self._seen = helpers, {}
        self._seen = {
            id(t): self._seen.get(id(t)) or (t, _candidates(t, helpers)) for t in trees
        }
        found = [*(each for _, each in self._seen.values()), _in_policies([*policies])]
        files = {file for each in found for file in each.files}
        self.defined |= _defined(Path(home.folder), files)
        self.credentials = {text for each in found for text in each.credentials}
        named = {
            text: self.defined.get(text, NAMELESS)
            for each in found
            for text in (*each.secret, *(self.defined.keys() & each.unplaced))
        }
        return {**dict.fromkeys(self.credentials, REDACTED), **home.secrets, **named}


def _candidates(tree: Yaml, helpers: Collection[str]) -> _Candidates:
    found = _Candidates(credentials=credentials_in(tree, helpers))
    unplaced_text = set()
    for _, leaf in leaves(tree):
        if (place := locate(leaf)) is None:
            found.unplaced.add(_as_text(leaf))
            if isinstance(leaf, str) and len(leaf) >= SHORTEST:
                unplaced_text.add(leaf)
            continue
        found.files.add(place.file)
        if place.file.endswith(f"/{SECRETS_FILE}"):
            found.secret.add(_as_text(leaf))
    if unplaced_text and found.files:  # That is how `!env_var` leaves its value.
        found.credentials.update(unplaced_text.intersection(os.environ.values()))
    return found


def _in_policies(policies: list[Policy]) -> _Candidates:
    constants = (node.value for node in nodes_of(policies) if isinstance(node, Const))
    return _Candidates(
        unplaced={_as_text(part) for each in constants for part in _parts(each)},
        files={policy.location.file for policy in policies if policy.location},
    )


def _defined(folder: Path, files: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield the value and name of each secret that some files could use."""
    above = {parent for file in files for parent in Path(file).parents}
    for place in sorted({folder, *above}):
        if place.is_relative_to(folder) and (place / SECRETS_FILE).is_file():
            with suppress(ConfigError):  # Home Assistant says so at its next reload.
                secrets = as_mapping(YamlReader(folder).read(place / SECRETS_FILE))
                for name, value in secrets.items():
                    yield from ((_as_text(part), str(name)) for part in _parts(value))


def _parts(value: object) -> Iterable[object]:
    return value if isinstance(value, tuple) else (part for _, part in leaves(value))


def _as_text(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
