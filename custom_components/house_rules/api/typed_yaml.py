"""Parses a draft: YAML that is being typed into the panel."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from homeassistant.util.yaml import dump

from ..compiler.policies.policy_config import PolicyConfig, parse_policies
from ..const import DOMAIN
from ..loaders.folder.stored_policies import typed_block
from ..model.errors import ConfigError
from ..model.inventory import Inventory
from ..model.yaml_nodes import as_mapping
from ..model.yaml_values import as_list

MOST_POLICIES = 10
_NAME = "typed policy"


def parse_typed(
    text: str, loaded: Iterable[Any], inventory: Inventory, degrees: str
) -> PolicyConfig:
    """Read a policy, a list of them or a block, with the `loaded` blocks' sets."""
    try:
        block = load_typed(text)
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


def load_typed(text: str) -> Any:
    """Return a draft as a block, or raise a `ConfigError`."""
    return typed_block(text, _NAME)


def whole_block(text: str, label: str) -> str:
    """Return a draft as YAML that loads wherever it is added to configuration.yaml.

    The label after `house_rules` keeps it from replacing a block that is there.
    """
    block = load_typed(text)
    if "policies" in as_mapping(block):
        block["policies"] = as_list(block["policies"])
    return dump({f"{DOMAIN} {label}": block})


def line_of(mistake: ConfigError) -> int | None:
    """Return the line of a mistake, if it is in what was typed."""
    place = mistake.location
    return place.line if place and is_typed(place.file) else None


def is_typed(file: str) -> bool:
    """Return whether a location's file stands for what was typed."""
    return Path(file).name == _NAME


def _sets_in(blocks: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    for block in blocks:
        if isinstance(block, list):
            yield from _sets_in(block)
        elif isinstance(block, Mapping):
            yield from as_mapping(block.get("sets")).items()
