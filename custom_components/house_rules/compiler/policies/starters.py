"""Ready-made policies: each is a file in `starters/`, which a user's settings adjust.

Its parameters become `variables` of the policy.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from homeassistant.helpers import config_validation as cv
from homeassistant.util.yaml import load_yaml_dict
from probatio import Invalid

from ...logic.policy import Policy
from ...model.errors import ConfigError, closest, locate
from ...model.repeated_keys import refuse_repeats
from .forms import FormulaParser
from .parse_policy import parse_policy
from .sets import SetDefinition, SetParser
from .state_tests import StateTest
from .validation import Validator, amount, as_written, one_or_more, validated

FOLDER = Path(__file__).parents[2] / "starters"
#: The keys of a policy that mean the same in a starter's settings.
_POLICY_KEYS = (
    *("name", "description", "when", "for", "severity", "message", "notify"),
    *("on_violation", "on_restore", "resolve", "overrule_people"),
)


@dataclass(frozen=True, kw_only=True, slots=True)
class Starter:
    """A ready-made policy with its parameters and sets, from a file in `starters/`."""

    id: str
    name: str
    description: str
    #: Each default: true or false, a number, or a number for each unit of temperature.
    parameters: Mapping[str, Any] = field(default_factory=dict)
    #: The unit of each number that is not a temperature.
    units: Mapping[str, str] = field(default_factory=dict)
    sets: Mapping[str, Any]
    #: For some of the sets, what belongs in them.
    needs: Mapping[str, str] = field(default_factory=dict)
    policy: Mapping[str, Any]

    def limits(self, degrees: str) -> dict[str, tuple[Any, str]]:
        """Return the default and the unit of each parameter."""
        return {
            name: (default[degrees], degrees)
            if isinstance(default, Mapping)
            else (default, self.units.get(name, ""))
            for name, default in self.parameters.items()
        }

    def parse(self, settings: Any, parser: FormulaParser, degrees: str) -> Policy:
        """Return the policy as some settings adjust it, or raise a `ConfigError`."""
        defaults = _in_unit(self.parameters, degrees)
        entities = partial(_entities, parser.sets)
        keys: dict[str, Validator] = {
            **dict.fromkeys(_POLICY_KEYS, as_written),
            **dict.fromkeys(self.sets, entities),
            **{
                name: cv.boolean if isinstance(default, bool) else amount
                for name, default in defaults.items()
            },
            "exclude": one_or_more(entities),
        }
        own = settings.items() if isinstance(settings, Mapping) else ()
        refuse_repeats({key: value for key, value in own if key not in _POLICY_KEYS})
        given = validated(settings, f"the starter {self.id}", keys)
        values = {name: given.get(name, default) for name, default in defaults.items()}
        sets = {name: given.get(name) or self._set(name, degrees) for name in self.sets}
        sets = {name: s.without(given.get("exclude", ())) for name, s in sets.items()}
        # The user's keys come first, since `locate` takes the line of the first key.
        raw = {key: value for key, value in settings.items() if key in _POLICY_KEYS}
        if "when" in raw and "when" in self.policy:
            raw["when"] = [self.policy["when"], raw["when"]]
        for key, value in {"id": self.id, "name": self.name, **self.policy}.items():
            raw.setdefault(key, value)
        raw["variables"] = {**values, **raw.get("variables", {})}
        parser = replace(parser, sets=parser.sets.with_sets(sets))
        policy = parse_policy(raw, parser)
        # A starter's own formulas suit its own sets, whatever their members are now.
        parser.references[:] = [
            each
            for each in parser.references
            if not (isinstance(each, StateTest) and _is_built_in(each))
        ]
        limits = self.limits(degrees).items()
        words = (_in_words(name, values[name], unit) for name, (_, unit) in limits)
        return replace(policy, limits=tuple(filter(None, words)))

    def _set(self, name: str, degrees: str) -> SetDefinition:
        """Return one of its sets. A label in it that the home lacks is no mistake."""
        definition = SetParser({}).parse(_in_unit(self.sets[name], degrees))
        return replace(definition, references=(), hint=self.needs.get(name))


def _in_words(name: str, value: float, unit: str) -> str:
    label = name.replace("_", " ")
    if isinstance(value, bool):
        return label if value else ""
    return f"{label} {value:g} {unit}".strip()


def _is_built_in(test: StateTest) -> bool:
    places = test.location, getattr(test.owner, "location", None)
    return all(each and Path(each.file).is_relative_to(FOLDER) for each in places)


@cache
def catalogue() -> Mapping[str, Starter]:
    """Return every starter by its id. The first call reads the files."""
    paths = sorted(FOLDER.glob("*.yaml"))
    return {path.stem: Starter(id=path.stem, **load_yaml_dict(path)) for path in paths}


def parse_starter(
    name: str, settings: Any, parser: FormulaParser, degrees: str
) -> Policy:
    """Return the policy for a name under `starters:`, located at that name."""
    if (starter := catalogue().get(name)) is None:
        cause = f"There is no starter called '{name}'"
        raise ConfigError(cause, at=name, suggestion=closest(name, catalogue()))
    refuse_repeats(name)
    policy = starter.parse({} if settings is None else settings, parser, degrees)
    return replace(policy, location=locate(name, starter.policy))


def blocks_for(names: Iterable[str]) -> tuple[Mapping[str, Any], ...]:
    """Return the `house_rules:` blocks that stand for starters in the options."""
    return ({"starters": chosen},) if (chosen := list(names)) else ()


def _entities(sets: SetParser, raw: Any) -> SetDefinition:
    if (definition := sets.parse(raw)).of_areas:
        raise Invalid("expected entities. For those of an area, write `area: garage`")
    return definition


def _in_unit(written: Mapping[str, Any], degrees: str) -> dict[str, Any]:
    """Return a mapping with each value like `{°C: 4, °F: 39}` in one of the units."""
    return {
        key: value.get(degrees, value) if isinstance(value, Mapping) else value
        for key, value in written.items()
    }
