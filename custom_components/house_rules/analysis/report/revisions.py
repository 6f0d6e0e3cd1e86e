"""What a fix does to one automation or script."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True, slots=True)
class Versions:
    """A routine's YAML before and after a fix. It has secrets, so it is never shown."""

    #: The routine's key and domain.
    key: str
    domain: str
    #: Plain YAML. A new routine has None before, and a deleted one None after.
    before: Any = field(repr=False)
    after: Any = field(repr=False)
    #: Whether those are only a part of the inputs that it gives its blueprint.
    is_input: bool = False
    #: Whether `after` has a secret or a password that `before` has not.
    gains_secret: bool = False


@dataclass(frozen=True, kw_only=True, slots=True)
class Revision:
    """The smallest part of a routine that has all of a fix's changes to it."""

    #: What to do by hand, naming the part in words.
    description: str
    #: The part as it is, and as it is to be. Each is one mapping, which is what Home
    #: Assistant's editor takes, or is empty.
    replaced: str
    yaml: str
    versions: Versions
