"""What a home can tell of whether a name exists."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

type Sort = Literal["entity", "action", "device", "area", "floor", "label"]


@dataclass(frozen=True, kw_only=True, slots=True)
class Existence:
    """The names that an inventory lacks, and where an absent name does not exist."""

    #: The actions that are known to exist. A folder knows only those of its scripts.
    actions: frozenset[str] = frozenset()
    #: By entity id, the registry id of each entity that is disabled.
    disabled: Mapping[str, str] = field(default_factory=dict)
    #: The entities that the registry remembers as deleted.
    deleted: frozenset[str] = frozenset()
    #: The sorts of name that are listed in full, each with the domains that are not.
    listed: Mapping[Sort, frozenset[str]] = field(default_factory=dict)
    #: The domains of entities and actions that the YAML alone lists in full, unless
    #: some of it is kept out of the folder or made in the user interface.
    declared: frozenset[str] = frozenset()
    #: A sentence for each included file or folder that is absent.
    absent_files: tuple[str, ...] = ()

    def lists(self, sort: Sort, name: str) -> bool:
        """Return whether a name would be known if it existed."""
        return sort in self.listed and name.partition(".")[0] not in self.listed[sort]
