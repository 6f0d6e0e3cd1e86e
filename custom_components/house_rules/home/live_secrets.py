"""Works out which secrets are in YAML that Home Assistant has loaded.

Home Assistant keeps no list of them. But text from a secrets file says that it was
written there, and a value that cannot say so is taken for a secret if it equals one.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..logic.formula import Const
from ..logic.policy import Policy, nodes_of
from .configuration import Configuration, Yaml
from .folder.files import SECRETS_FILE, Files
from .folder.nodes import as_mapping, leaves
from .mistakes import Mistake, locate

#: The name of a secret whose file has changed since Home Assistant read it.
NAMELESS = "…"


@dataclass(frozen=True, slots=True)
class _Clues:
    #: The values from a secrets file, and those from no known place.
    secret: set[str] = field(default_factory=set)
    unplaced: set[str] = field(default_factory=set)
    files: set[str] = field(default_factory=set)


class LiveSecrets:
    """Looks through each automation, script and scene once."""

    def __init__(self) -> None:
        self._seen: dict[int, tuple[Yaml, _Clues]] = {}
        self._names: dict[str, str] = {}

    def of(self, home: Configuration, policies: Sequence[Policy]) -> dict[str, str]:
        """Return what `Configuration.secrets` would hold."""
        responses = [policy.responses for policy in policies]
        trees = [
            *(s for each in responses for s in (*each.on_violation, *each.on_restore)),
            *(automation.config for automation in home.automations),
            *home.scripts.values(),
            *home.scenes.values(),
        ]
        self._seen = {id(t): self._seen.get(id(t)) or (t, _clues(t)) for t in trees}
        clues = [*(each for _, each in self._seen.values()), _in_policies([*policies])]
        files = {file for each in clues for file in each.files}
        self._names |= _defined(Path(home.folder), files)
        return {
            text: self._names.get(text, NAMELESS)
            for each in clues
            for text in (*each.secret, *(self._names.keys() & each.unplaced))
        }


def _clues(tree: Yaml) -> _Clues:
    clues = _Clues()
    for _, leaf in leaves(tree):
        if (place := locate(leaf)) is None:
            clues.unplaced.add(_spelt(leaf))
            continue
        clues.files.add(place.file)
        if place.file.endswith(f"/{SECRETS_FILE}"):
            clues.secret.add(_spelt(leaf))
    return clues


def _in_policies(policies: list[Policy]) -> _Clues:
    constants = (node.value for node in nodes_of(policies) if isinstance(node, Const))
    return _Clues(
        unplaced={_spelt(part) for each in constants for part in _parts(each)},
        files={policy.location.file for policy in policies if policy.location},
    )


def _defined(folder: Path, files: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield the text and name of each secret that some files can ask for."""
    above = {parent for file in files for parent in Path(file).parents}
    for place in sorted({folder, *above}):
        if place.is_relative_to(folder) and (place / SECRETS_FILE).is_file():
            with suppress(Mistake):  # Home Assistant says so at its next reload.
                secrets = as_mapping(Files(folder).read(place / SECRETS_FILE))
                for name, value in secrets.items():
                    yield from ((_spelt(part), str(name)) for part in _parts(value))


def _parts(value: object) -> Iterable[object]:
    return value if isinstance(value, tuple) else (part for _, part in leaves(value))


def _spelt(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
