"""Parses YAML typed into the panel, with no access to files or secrets."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any, NoReturn

from ..compiler.policies.policy_config import PolicyConfig, parse_policies
from ..const import DOMAIN
from ..loaders.folder.yaml_files import YamlReader
from ..logic.policy import Location
from ..model.errors import ConfigError
from ..model.inventory import Inventory
from ..model.repeated_keys import refuse_repeats
from ..model.yaml_nodes import as_mapping

LONGEST = 50_000
MOST_POLICIES = 10
_NAME = "typed policy"
_KEYS_OF_A_POLICY = {"id", "name", "forall", "when", "always", "never"}


def parse_typed(
    text: str, loaded: Iterable[Any], inventory: Inventory, degrees: str
) -> PolicyConfig:
    """Read a policy, a list of them or a block, with the `loaded` blocks' sets."""
    try:
        block = _as_block(_load(text))
    except ConfigError as mistake:
        return PolicyConfig(mistakes=(mistake,))
    own = dict(_sets_in([block]))
    others = {name: each for name, each in _sets_in(loaded) if name not in own}
    policy_config = parse_policies([{"sets": others}, block], inventory, degrees)
    if len(policy_config.policies) > MOST_POLICIES:
        cause = f"At most {MOST_POLICIES} policies can be tried at once"
        extra = policy_config.policies[MOST_POLICIES]
        return PolicyConfig(mistakes=(ConfigError(cause, at=extra.location),))
    mistakes = (
        m for m in policy_config.mistakes if m.policy or not m.location or line_of(m)
    )
    # Compiling kernels would take longer than all that is asked of a typed policy.
    tuning = replace(policy_config.tuning, backend="python")
    return replace(policy_config, mistakes=tuple(mistakes), tuning=tuning)


def line_of(mistake: ConfigError) -> int | None:
    """Return the line of a mistake, if it is in what was typed."""
    place = mistake.location
    return place.line if place and is_typed(place.file) else None


def is_typed(file: str) -> bool:
    """Return whether a location's file stands for what was typed."""
    return Path(file).name == _NAME


class _IsolatedFiles(YamlReader):
    """A YAML loader that refuses `!include`, `!secret` and `!env_var`."""

    def include(self, tag: str, _name: str, at: Location) -> NoReturn:
        raise ConfigError(f"{tag} works only in the configuration's files", at=at)

    def secret(self, name: str, at: Location) -> NoReturn:
        self.include("!secret", name, at)

    def environment(self, argument: str, at: Location) -> NoReturn:
        self.include("!env_var", argument, at)


def _load(text: str) -> Any:
    if len(text) > LONGEST:
        raise ConfigError(f"At most {LONGEST:,} characters can be tried at once")
    stream = BytesIO(text.encode())
    stream.name = _NAME
    return _IsolatedFiles(Path()).parse(stream)


def _as_block(typed: Any) -> Any:
    keys = as_mapping(typed).keys()
    if keys == {DOMAIN}:
        refuse_repeats(*keys)
        return typed[DOMAIN]
    is_block = keys and keys.isdisjoint(_KEYS_OF_A_POLICY)
    return typed if is_block else {"policies": typed}


def _sets_in(blocks: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    for block in blocks:
        if isinstance(block, list):
            yield from _sets_in(block)
        elif isinstance(block, Mapping):
            yield from as_mapping(block.get("sets")).items()
