"""Reads YAML that was typed into the panel, with no access to files or secrets."""

from io import BytesIO
from pathlib import Path
from typing import Any, NoReturn

from ...compiler.policies.stored import PLACE, STORE, StoredBlock
from ...const import DOMAIN
from ...logic.policy import Location
from ...model.errors import ConfigError
from ...model.repeated_keys import refuse_repeats
from ...model.yaml_nodes import as_mapping
from .storage_reader import StorageReader
from .yaml_files import YamlReader

LONGEST = 50_000
_KEYS_OF_A_POLICY = {"id", "name", "forall", "when", "always", "never"}


def read_stored_blocks(storage: StorageReader) -> list[StoredBlock]:
    """Return the policies that were saved in the panel of a folder's home."""
    saved = as_mapping(as_mapping(storage.data(STORE)).get("policies"))
    return [
        stored_block(policy_id, str(as_mapping(entry).get("yaml", "")))
        for policy_id, entry in saved.items()
    ]


def stored_block(policy_id: str, text: str) -> StoredBlock:
    """Return the block for the text of a stored policy, whatever is wrong with it."""
    block = StoredBlock()
    block.id = policy_id
    try:
        block.update(as_mapping(typed_block(text, PLACE + policy_id)))
    except ConfigError as mistake:
        block.mistake = mistake
    return block


def typed_block(text: str, name: str) -> Any:
    """Return a policy, a list of them or a whole block as a block.

    `name` is the file in its locations.
    """
    if len(text) > LONGEST:
        raise ConfigError(f"A policy can have at most {LONGEST:,} characters")
    stream = BytesIO(text.encode())
    stream.name = name
    typed = _IsolatedFiles(Path()).parse(stream)
    keys = [*as_mapping(typed)]
    if len(keys) == 1 and str(keys[0]).partition(" ")[0] == DOMAIN:
        refuse_repeats(*keys)
        return typed[keys[0]]
    is_block = keys and _KEYS_OF_A_POLICY.isdisjoint(keys)
    return typed if is_block else {"policies": typed}


class _IsolatedFiles(YamlReader):
    """A YAML loader that refuses `!include`, `!secret` and `!env_var`."""

    def include(self, tag: str, _name: str, at: Location) -> NoReturn:
        raise ConfigError(f"{tag} works only in the configuration's files", at=at)

    def secret(self, name: str, at: Location) -> NoReturn:
        self.include("!secret", name, at)

    def environment(self, argument: str, at: Location) -> NoReturn:
        self.include("!env_var", argument, at)
