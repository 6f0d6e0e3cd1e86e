"""What one of Home Assistant's schemas says against some YAML, in plain words."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import probatio
from homeassistant.exceptions import HomeAssistantError

from ...loaders.folder.yaml_files import Missing
from ...model.credentials import is_credential
from ...model.yaml_nodes import descendants

_LONGEST_VALUE = 60


@dataclass(frozen=True, slots=True, eq=False)
class Complaint:
    """One error of a schema, with the key and the value that it is about."""

    error: Exception
    #: The innermost mapping that the error leads to, and the key in it, if any.
    holder: Any
    key: Any = None

    @property
    def value(self) -> Any:
        """What is written under the key."""
        return None if self.key is None else self.holder.get(self.key)

    @property
    def is_extra(self) -> bool:
        """Whether the key is not allowed."""
        return isinstance(self.error, probatio.ExtraKeysInvalid)

    @property
    def is_absent(self) -> bool:
        """Whether the key is needed, and not there."""
        return self.key is not None and self.key not in self.holder

    @property
    def meant(self) -> list[str]:
        """The allowed keys or values that the wrong one may be a misspelling of."""
        written = str(self.key if self.is_extra else self.value).lower()
        return get_close_matches(written, getattr(self.error, "candidates", ()))

    @property
    def nodes(self) -> tuple[object, ...]:
        """The YAML that it is at, the most exact first."""
        keys = self.holder if isinstance(self.holder, Mapping) else ()
        return *(key for key in keys if key == self.key), self.holder

    def words(self, subject: str) -> str:
        """Return this as a clause about something, such as "a trigger"."""
        message = str(getattr(self.error, "error_message", self.error)).rstrip(".")
        if self.is_extra:
            return f"{subject} takes no `{self.key}`"
        if self.is_absent:
            return f"{subject} has no `{self.key}`"
        if self.key is None:
            return f"{subject} is not valid ({message})"
        of = "" if subject == "it" else f" of {subject}"
        if self.value is None:
            return f"the `{self.key}`{of} is empty"
        if isinstance(self.value, bool):
            return (
                f"the `{self.key}`{of} has no quotes, so YAML reads it as "
                f"{str(self.value).lower()} and not as text"
            )
        is_short = len(str(self.value)) <= _LONGEST_VALUE
        shown = (
            is_short
            and not is_credential(str(self.key))
            and not isinstance(self.value, Mapping | list)
        )
        written = f"{self.key}: {str(self.value).strip()}" if shown else self.key
        return f"the `{written}`{of} is not valid ({message})"


def complaints(validate: Callable[[Any], object], node: Any) -> list[Complaint]:
    """Return what a validator says against some YAML, but not against absent secrets.

    It says nothing if it needs more than the YAML, such as a running integration.
    """
    try:
        validate(_copy(node))
    except probatio.MultipleInvalid as several:
        found = [_complaint(error, node) for error in several.errors]
    except (probatio.Invalid, HomeAssistantError) as error:
        found = [_complaint(error, node)]
    except Exception:  # noqa: BLE001 - whatever it misses of a running home
        return []
    else:
        return []
    return [each for each in found if each.is_extra or not _is_unknown(each)]


def _complaint(error: Exception, node: Any) -> Complaint:
    holder, key = node, None
    for step in getattr(error, "path", ()):
        name = getattr(step, "schema", step)  # A required key comes with its marker.
        if isinstance(node, Mapping) and not isinstance(name, int):
            holder, key, node = node, name, node.get(name)
        elif isinstance(node, list) and isinstance(name, int) and name < len(node):
            node = node[name]
    return Complaint(error, holder, key)


def _is_unknown(complaint: Complaint) -> bool:
    about = complaint.holder if complaint.key is None else complaint.value
    return any(isinstance(node, Missing) for node in descendants(about))


def _copy(node: Any) -> Any:
    """Return a copy that a validator is free to change."""
    if isinstance(node, Mapping):
        return {key: _copy(value) for key, value in node.items()}
    return [*map(_copy, node)] if isinstance(node, list) else node
