"""A home's configuration, the same whether it was read live or from a folder."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from ..logic.policy import Location
from .attribute_types import AttributeType
from .errors import locate
from .existence import Existence
from .inventory import Inventory

type Yaml = Mapping[str, Any]
"""A mapping as the user wrote it: not validated, and with its file and line."""

#: The domains of the helpers that can set a limit, such as a threshold or a time.
LIMIT_DOMAINS = ("input_datetime", "input_number", "number")


def can_set_limit(entity_id: str) -> bool:
    """Return whether an entity is of one of the `LIMIT_DOMAINS`."""
    return entity_id.partition(".")[0] in LIMIT_DOMAINS


@dataclass(frozen=True, kw_only=True, slots=True)
class Routine:
    """An automation, script or intent script, with its blueprint filled in."""

    #: What findings call it: an automation's id, else its alias, else its entity id.
    key: str
    #: An intent script has no entity. Here it has `intent_script.` and its name.
    entity_id: str
    config: Yaml
    #: Where the user wrote it, never where its blueprint is.
    location: Location | None
    enabled: bool = True

    @property
    def domain(self) -> str:
        """`automation`, `script` or `intent_script`."""
        return self.entity_id.partition(".")[0]

    @property
    def name(self) -> str:
        """What the user calls it."""
        own = self.key if self.domain == "automation" else self.key.partition(".")[2]
        return str(self.config.get("alias") or own)

    @property
    def title(self) -> str:
        """Its name as it stands in a sentence."""
        noun = {"script": "the script ", "intent_script": "the intent script "}
        return f"{noun.get(self.domain, '')}“{self.name}”"


@dataclass(frozen=True, kw_only=True, slots=True)
class Automation(Routine):
    """An automation's YAML and identity."""

    #: Whether it was made from a policy's `on_violation` or `on_restore`.
    is_response: bool = False


@dataclass(frozen=True, slots=True)
class LoadFailure:
    """A part of the configuration that could not be read."""

    cause: str
    location: Location | None = None
    #: The key of the automation that is left out because of this, if any.
    automation: str | None = None
    #: What Home Assistant itself refuses to load, and its reason if that is known.
    refused: Routine | None = field(default=None, compare=False)
    reason: str = ""
    #: Whether it is an absent file or folder, which may have automations in it.
    is_file: bool = False

    @classmethod
    def of(cls, refused: Routine, reason: str = "") -> Self:
        """Return the failure of a routine that Home Assistant refuses to load."""
        cause = reason or "Home Assistant finds it invalid"
        if refused.domain == "automation":
            return cls(cause, refused.location, refused.key, refused, cause)
        left_out = f"{refused.key} is left out. {cause}"
        return cls(left_out, refused.location, None, refused, cause)


@dataclass(frozen=True, kw_only=True, slots=True)
class Site:
    """A home's time zone, position and unit of temperature. None if not configured."""

    time_zone: str = "UTC"
    latitude: float | None = None
    longitude: float | None = None
    elevation: float = 0
    temperature_unit: str = "°C"


@dataclass(frozen=True, kw_only=True, slots=True)
class Configuration:
    """A home's automations, scripts, scenes, groups, policy YAML and inventory."""

    #: The configuration folder. Locations are shown relative to it.
    folder: str
    inventory: Inventory
    site: Site = Site()
    automations: tuple[Automation, ...] = ()
    #: By entity id, with blueprints filled in.
    scripts: Mapping[str, Yaml] = field(default_factory=dict)
    #: By `intent_script.` and the intent's name.
    intent_scripts: Mapping[str, Yaml] = field(default_factory=dict)
    #: By entity id: for each entity that it sets, `state` and any attributes.
    scenes: Mapping[str, Mapping[str, Yaml]] = field(default_factory=dict)
    #: By entity id, the direct members of `group.*` and of light and other groups.
    groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    #: The groups with `all: true`, which are on only if every member is.
    unanimous_groups: frozenset[str] = frozenset()
    #: By entity id, the state of each helper that can set a limit, where it is known.
    present: Mapping[str, str] = field(default_factory=dict)
    #: The files in `custom_templates`, by the name that imports them.
    custom_templates: Mapping[str, str] = field(default_factory=dict, repr=False)
    #: By entity id and name, the types that attributes have in a running home.
    attribute_types: Mapping[str, Mapping[str, AttributeType]] = field(
        default_factory=dict
    )
    #: The `house_rules:` blocks: the main one and one for each package.
    house_rules: tuple[Yaml, ...] = ()
    unloaded: tuple[LoadFailure, ...] = ()
    existence: Existence = field(default_factory=Existence)
    #: Whether it was read from a running Home Assistant, which has loaded all of it.
    is_live: bool = False
    #: The name of each secret that is used, by its value. Never show the value.
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def routines(self) -> list[Yaml]:
        """The YAML of every automation, then of every script."""
        return [*(each.config for each in self.automations), *self.scripts.values()]

    def all_routines(self) -> list[Routine]:
        """Return the user's automations, scripts and intent scripts."""
        scripts = (
            Routine(key=key, entity_id=key, config=config, location=locate(config))
            for key, config in {**self.scripts, **self.intent_scripts}.items()
        )
        return [*(each for each in self.automations if not each.is_response), *scripts]

    @property
    def written(self) -> list[Yaml]:
        """The YAML of every routine that a finding can quote, loaded or refused."""
        refused = (each.refused.config for each in self.unloaded if each.refused)
        return [*self.routines, *self.intent_scripts.values(), *refused]

    def by_key(self) -> dict[str, Routine]:
        """Return the routines that findings can name. Of two with one id, the first."""
        refused = (each.refused for each in self.unloaded if each.refused)
        return {each.key: each for each in reversed([*self.all_routines(), *refused])}

    def with_routines(self, entity_ids: Container[str]) -> Self:
        """Return this with only some of its automations and scripts."""
        return replace(
            self,
            automations=tuple(a for a in self.automations if a.entity_id in entity_ids),
            scripts={k: v for k, v in self.scripts.items() if k in entity_ids},
        )
