"""Reads Home Assistant's YAML dialect, carrying on past a missing file or secret."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import yaml
from annotatedyaml.loader import FastSafeLoader

from ...logic.policy import Location
from ...model.configuration import LoadFailure
from ...model.errors import ConfigError
from ...model.repeated_keys import RepeatedKey, repeats_in
from ...model.yaml_nodes import as_mapping, leaves, marked, replace_leaves
from ...model.yaml_size import DEEPEST, TOO_DEEP, check_size, too_many

SECRETS_FILE = "secrets.yaml"
MOST_MEGABYTES = 50
MOST_FILES = 20_000
MOST_VALUES = 2_000_000
DEEPEST_INCLUDE = 20
#: Where Home Assistant and its add-ons see the configuration folder.
MOUNT_POINTS = ("/config", "/homeassistant")
#: Common causes of a syntax error, which the parser's own message does not name.
LIKELY_CAUSES = {
    "\t": "a tab where YAML needs spaces",
    "\N{NO-BREAK SPACE}": "a no-break space where YAML needs an ordinary one",
    "```": "a Markdown code fence",
    "\u201c": "a curly quote where YAML needs a straight one",
    ": {{": "a template that needs quotes around it",
}
#: The exceptions that PyYAML raises for `2026-13-45`, `!!bool maybe` and the like.
_BAD_SCALAR = (ValueError, LookupError, AttributeError)


@dataclass(frozen=True, slots=True)
class Secret:
    """A placeholder for a `!secret` or `!env_var`, until its value is needed."""

    name: str
    location: Location


class Missing(str):
    """A placeholder for a missing file, secret or environment variable.

    Its text is a template of unknown value.
    """

    __slots__ = ("cause",)

    #: Why it is missing, which is the same wherever the same thing is asked for.
    cause: str


class YamlReader:
    """A reader of one folder's YAML files, which follows includes and secrets."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        #: Everything that a file asked for and that is not there.
        self.missing: list[LoadFailure] = []
        #: The name of each secret that a report might quote, by its value.
        self.revealed: dict[str, str] = {}
        self._secrets: dict[Secret, Any] = {}
        self._secret_files: dict[Path, dict[str, Any]] = {}
        self._reading: list[Path] = []
        self._files_read = self._bytes_read = 0

    def read(self, path: Path) -> Any:
        """Return the contents of a file, or raise a `ConfigError` if it is not YAML."""
        self._reading.append(path.resolve())
        top = Location(str(path), 1)
        try:
            self._count(path, top)
            with path.open("rb") as stream:
                return self.parse(stream)
        except OSError as error:
            raise ConfigError(
                f"The file cannot be read: {error.strerror}", at=top
            ) from None
        finally:
            self._reading.pop()

    def parse(self, stream: BinaryIO) -> Any:
        """Return the YAML in a stream, whose `name` is the file of its locations."""
        try:
            contents = _Loader(stream, self).get_single_data()
        except (yaml.YAMLError, ValueError) as error:
            stream.seek(0)
            raise _syntax_error(Path(stream.name), stream.read(), error) from None
        except RecursionError:
            raise ConfigError(TOO_DEEP, at=Location(stream.name, 1)) from None
        if len(self._reading) <= 1 or Path(stream.name).name == SECRETS_FILE:
            check_size(contents, MOST_VALUES)
        return contents

    def _count(self, path: Path, at: Location) -> None:
        """Count a file against the limits, each time that it is included."""
        self._files_read += 1
        self._bytes_read += path.stat().st_size
        if len(self._reading) > DEEPEST_INCLUDE:
            raise ConfigError(
                f"Includes nest more than {DEEPEST_INCLUDE} deep here", at=at
            )
        if self._files_read > MOST_FILES:
            raise ConfigError(f"More than {MOST_FILES:,} files are included", at=at)
        if self._bytes_read > MOST_MEGABYTES * 1_000_000:
            raise ConfigError(f"This takes the YAML past {MOST_MEGABYTES} MB", at=at)

    def include(self, tag: str, name: str, at: Location) -> Any:
        """Return what an `!include`, or one of its forms for folders, stands for."""
        path = self._resolve(name, at)
        if tag == "!include":
            if not path.is_file():
                return self._note_missing(
                    f"The included file '{name}' does not exist", at, is_file=True
                )
            if path.resolve() in self._reading:
                raise ConfigError(f"'{name}' ends up including itself", at=at)
            contents = self.read(path)
            return marked({}, at) if contents is None else contents
        if not path.is_dir():
            self._note_missing(
                f"The included folder '{name}' does not exist", at, is_file=True
            )
        files = list(_yaml_files(path))
        if any(file.resolve() in self._reading for file in files):
            raise ConfigError(f"'{name}' ends up including itself", at=at)
        return marked(_combine(tag, [(f.stem, self.read(f)) for f in files]), at)

    def secret(self, name: str, at: Location) -> Secret | Missing:
        """Look for a secret beside the file that uses it, then in each folder above."""
        for folder in Path(at.file).parents:
            if not folder.is_relative_to(self.folder):
                break
            if name in (secrets := self._secrets_in(folder)):
                return self._keep(Secret(name, at), secrets[name])
        return self._note_missing(f"The secret '{name}' is not defined", at)

    def environment(self, argument: str, at: Location) -> Any:
        """Return what `!env_var NAME DEFAULT` stands for."""
        name, _, default = argument.partition(" ")
        if name in os.environ:
            return self._keep(Secret(name, at), os.environ[name])
        if default:
            return marked(default.strip(), at)
        return self._note_missing(f"The environment variable '{name}' is not set", at)

    def reveal(self, tree: Any, *, shown: bool = True) -> Any:
        """Return a tree with each `Secret` replaced by its value.

        `shown` means that a report may quote the tree, so its secrets must be redacted.
        """

        def value_of(leaf: Any) -> Any:
            if not isinstance(leaf, Secret):
                return leaf
            value = self._secrets[leaf]
            if shown:
                self.revealed |= {str(part): leaf.name for _, part in leaves(value)}
            return marked(value, leaf.location)

        return replace_leaves(tree, value_of) if self._secrets else tree

    def _secrets_in(self, folder: Path) -> dict[str, Any]:
        if folder not in self._secret_files:
            self._secret_files[folder] = {}  # A secret cannot use its neighbours.
            if (path := folder / SECRETS_FILE).is_file():
                self._secret_files[folder] = as_mapping(self.read(path))
        return self._secret_files[folder]

    def _keep(self, secret: Secret, value: Any) -> Secret:
        self._secrets[secret] = value
        return secret

    def _note_missing(
        self, cause: str, at: Location, *, is_file: bool = False
    ) -> Missing:
        self.missing.append(LoadFailure(cause, at, is_file=is_file))
        placeholder = Missing(f"{{{{ missing({len(self.missing)}) }}}}")
        placeholder.cause = cause
        return placeholder

    def _resolve(self, name: str, at: Location) -> Path:
        path = Path(at.file).parent / name
        for mount in MOUNT_POINTS:
            if Path(name).is_relative_to(mount):
                path = self.folder / Path(name).relative_to(mount)
        return Path(os.path.normpath(path))


class _Loader(FastSafeLoader):
    """Home Assistant's YAML loader, with size limits and our own tags."""

    def __init__(self, stream: BinaryIO, files: YamlReader) -> None:
        super().__init__(stream)
        self.files = files
        self._depth = self._merged = 0
        self._flattened: set[yaml.Node] = set()
        self._repeats: dict[yaml.Node, int] = {}

    def _place(self, node: yaml.Node) -> Location:
        return Location(self.name, node.start_mark.line + 1)

    def descend_resolver(self, current_node: Any, current_index: Any) -> None:  # noqa: ARG002
        """Limit the nesting, before the parser overflows the C stack."""
        if self._depth > DEEPEST:
            raise ConfigError(TOO_DEEP, at=self._place(current_node))
        self._depth += 1

    def ascend_resolver(self) -> None:
        self._depth -= 1

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        """Merge `<<` keys within a limit: unlike other aliases, they make copies."""
        if node not in self._flattened:  # Overriding a merged key is no repeat.
            self._flattened.add(node)
            self._repeats |= repeats_in(node)
        super().flatten_mapping(node)
        node.value = [*dict.fromkeys(reversed(node.value))][::-1]
        self._merged += len(node.value)
        if self._merged > MOST_VALUES:
            raise ConfigError(too_many(MOST_VALUES), at=self._place(node))

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        """Build a value, marking a repeated key and giving any error its line."""
        if node in self.recursive_objects:
            raise ConfigError("This contains an alias of itself", at=self._place(node))
        if again := self._repeats.get(node):
            return RepeatedKey.at(node.value, self._place(node), again)
        try:
            return super().construct_object(node, deep)
        except _BAD_SCALAR as error:
            mark = node.start_mark
            raise yaml.MarkedYAMLError(problem=str(error), problem_mark=mark) from None

    def follow(self, node: yaml.Node) -> Any:
        at = self._place(node)
        if not isinstance(node.value, str) or not node.value:
            raise ConfigError(f"{node.tag} needs a name after it", at=at)
        if node.tag == "!secret":
            return self.files.secret(node.value, at)
        if node.tag == "!env_var":
            return self.files.environment(node.value, at)
        return self.files.include(node.tag, node.value, at)


for _tag in ("!secret", "!env_var", "!include"):
    _Loader.add_constructor(_tag, _Loader.follow)
for _form in ("list", "named", "merge_list", "merge_named"):
    _Loader.add_constructor(f"!include_dir_{_form}", _Loader.follow)


def _yaml_files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in folder.walk():
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if name.endswith(".yaml") and name[0] != "." and name != SECRETS_FILE:
                yield parent / name


def _combine(tag: str, files: list[tuple[str, Any]]) -> dict[str, Any] | list[Any]:
    contents = [content for _, content in files if content is not None]
    match tag:
        case "!include_dir_list":
            return contents
        case "!include_dir_named":
            return {name: {} if content is None else content for name, content in files}
        case "!include_dir_merge_list":
            return [item for c in contents if isinstance(c, list) for item in c]
        case _:
            return {k: v for c in contents for k, v in as_mapping(c).items()}


def _syntax_error(path: Path, source: bytes, error: Exception) -> ConfigError:
    line, problem = 1, str(error)
    if isinstance(error, yaml.MarkedYAMLError):
        mark = error.problem_mark or error.context_mark
        line = mark.line + 1 if mark else 1
        problem = _likely_cause(source, line) or error.problem or error.context or ""
    elif isinstance(error, yaml.reader.ReaderError):
        line = source.count(b"\n", 0, error.position) + 1
        problem = "it is not UTF-8 text"
    # The parser's message may quote a secret.
    detail = "" if path.name == SECRETS_FILE else f": {problem}"
    return ConfigError(f"This is not valid YAML{detail}", at=Location(str(path), line))


def _likely_cause(source: bytes, line: int) -> str | None:
    """Return a likely cause on a line or the one before: the parser is often late."""
    lines = source.decode(errors="replace").splitlines()
    nearby = "".join(lines[max(line - 2, 0) : line])
    found = (name for text, name in LIKELY_CAUSES.items() if text in nearby)
    return next((f"there is {name}" for name in found), None)
