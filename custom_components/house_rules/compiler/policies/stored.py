"""Parses a policy that was saved in the panel: a block with one policy or starter."""

from dataclasses import dataclass, replace
from typing import Any

from ...const import DOMAIN
from ...logic.policy import Location, Policy
from ...model.errors import ConfigError
from ...model.repeated_keys import refuse_repeats
from ...model.yaml_nodes import as_mapping
from ...model.yaml_values import as_list
from .forms import FormulaParser
from .parse_policy import parse_policy, written_id
from .starters import parse_starter

STORE = f"{DOMAIN}.policies"
#: With a policy's id after it, this stands for the file in a location.
PLACE = "Rules view: "


class StoredBlock(dict[str, Any]):
    """The `house_rules:` block of one stored policy. Its `sets` are its own."""

    id: str
    #: Why its text could not be read. It is then empty.
    mistake: ConfigError | None = None

    @property
    def location(self) -> Location:
        """Its first line."""
        return Location(PLACE + self.id, 1)


@dataclass(frozen=True, slots=True)
class Declaration:
    """One policy or starter as it is written, with the sets that come with it."""

    #: The policy's keys, or the starter's settings.
    body: Any
    starter: str | None
    sets: dict[str, Any]

    @property
    def id(self) -> str | None:
        """The id of its policy, if it gives one."""
        return str(self.starter) if self.starter else written_id(self.body)

    @property
    def block(self) -> dict[str, Any]:
        """The `house_rules:` block that holds only this."""
        sets = {"sets": self.sets} if self.sets else {}
        if self.starter:
            return {**sets, "starters": {self.starter: self.body or None}}
        return {**sets, "policies": [self.body]}


def sole_declaration(block: Any) -> Declaration:
    """Return what a block declares, or raise a `ConfigError` unless that is one."""
    block = as_mapping(block)
    refuse_repeats(*block)
    for key in (k for k in block if k not in ("sets", "policies", "starters")):
        raise ConfigError(f"'{key}' cannot be saved with a policy", at=key)
    if not isinstance(sets := block.get("sets") or {}, dict):
        raise ConfigError("'sets' must be a mapping", at=sets)
    found = [Declaration(raw, None, sets) for raw in as_list(block.get("policies"))]
    for item in as_list(block.get("starters")):
        named = item if isinstance(item, dict) else {str(item): None}
        found += [Declaration(raw, name, sets) for name, raw in named.items()]
    if not found:
        raise ConfigError("There is no policy here")
    if len(found) > 1:
        cause = f"Policies are saved one at a time, and here are {len(found)}"
        raise ConfigError(cause, at=found[1].starter or found[1].body)
    return found[0]


def parse_stored(block: StoredBlock, parser: FormulaParser, degrees: str) -> Policy:
    """Return a stored policy, or raise its first `ConfigError`."""
    if block.mistake:
        raise block.mistake
    declared = sole_declaration(block)
    parser = replace(parser, sets=parser.sets.with_sets(declared.sets))
    if declared.starter:
        policy = parse_starter(declared.starter, declared.body, parser, degrees)
    else:
        policy = parse_policy(declared.body, parser)
    if policy.id != block.id:
        raise ConfigError(f"It is stored as '{block.id}', which is not its id")
    return replace(policy, location=block.location)


def is_stored(location: Location | None) -> bool:
    """Return whether a location is in a stored policy."""
    return location is not None and location.file.startswith(PLACE)
