"""Reads scenarios from a file or a folder."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import Any

from ..compiler.policies import validation
from ..compiler.policies.typed_values import duration
from ..compiler.policies.validation import Validator, validated, within
from ..logic.policy import Location
from ..model.configuration import Configuration
from ..model.errors import ConfigError, closest, locate
from ..model.yaml_values import as_list
from ..sandbox.options import NOON, PACES
from .relations import Relation, parse_relation
from .scenario import SETTLE_WITHIN, Case
from .scenario_files import contents_of, scenario_files
from .sensor_models import parse_model
from .steps import parse_checks, parse_responses, parse_steps
from .values import date_and_time, filled, mapping, states

_PACES = {pace.name: pace for pace in PACES}


@dataclass(frozen=True, slots=True)
class Scenario:
    """A named test: a case, and the relations that derive follow-up cases from it."""

    name: str
    location: Location = field(repr=False)
    case: Case
    relations: tuple[Relation, ...]


class Suite:
    """The scenarios read from a file or folder, and the errors in the invalid ones."""

    def __init__(
        self, path: Path, home: Configuration, zone: tzinfo, policies: Collection[str]
    ) -> None:
        """`policies` has the ids of the home's policies."""
        self.scenarios: list[Scenario] = []
        self.mistakes: list[ConfigError] = []
        #: The names of the secrets that the scenarios use, by their text.
        self.secrets: dict[str, str] = {}
        self._home, self._zone, self._policies = home, zone, policies
        for file in scenario_files(path):
            with self._collecting_errors(Location(str(file), 1)):
                self._read(file)
        if not self.scenarios and not self.mistakes:
            raise ConfigError(f"There are no scenarios in '{path}'")

    def doubts(self) -> Iterator[ConfigError]:
        """Yield a warning for each entity that a scenario names and the home lacks."""
        known = self._home.inventory.entities
        for scenario in self.scenarios:
            ours = {"sun.sun", *(model.entity_id for model in scenario.case.models)}
            for entity_id, place in dict(reversed([*scenario.case.named()])).items():
                if entity_id not in known and entity_id not in ours:
                    yield ConfigError(
                        f"The configuration does not know {entity_id}",
                        at=place,
                        suggestion=closest(entity_id, known),
                    )

    @contextmanager
    def _collecting_errors(self, *nodes: object) -> Iterator[None]:
        try:
            with within(*nodes):
                yield
        except ConfigError as error:
            self.mistakes.append(error)

    def _read(self, file: Path) -> None:
        contents = contents_of(file, Path(self._home.folder), self.secrets)
        top = Location(str(file), 1)
        names: set[str] = set()
        for raw in as_list(contents):
            with self._collecting_errors(raw, contents, top):
                scenario = self._parse(raw, locate(raw) or top)
                if scenario.name in names:
                    raise ConfigError(f"Another scenario is called '{scenario.name}'")
                names.add(scenario.name)
                self.scenarios.append(scenario)

    def _parse(self, raw: Any, place: Location) -> Scenario:
        inventory = self._home.inventory
        checks = partial(parse_checks, inventory=inventory)
        keys: dict[str, Validator] = {
            "name": validation.word,
            "description": validation.as_written,
            "time": date_and_time,
            "devices": validation.one_of(*_PACES),
            "variables": mapping,
            "start": partial(states, inventory=inventory),
            "models": validation.one_or_more(parse_model),
            "action_responses": parse_responses,
            "steps": validation.as_written,
            "settle": _settle,
            "expect": checks,
            "always": checks,
            "never": checks,
            "violations": self._policy_ids,
            "ignore": self._policy_ids,
            "relations": as_list,
        }
        parts = validated(raw, "a scenario", keys)
        if "name" not in parts:
            raise ConfigError("A scenario needs a 'name'")
        time = parts.get("time", NOON)
        time = time.replace(tzinfo=time.tzinfo or self._zone).astimezone(self._zone)
        with within(_key(raw, "steps")):
            start = time if "time" in parts else None
            steps, length = parse_steps(parts.get("steps", []), start, inventory)
        case = Case(
            location=place,
            time=time,
            pace=_PACES[parts.get("devices", "instant")],
            variables=parts.get("variables", {}),
            start=parts.get("start", {}),
            models=tuple(parts.get("models", ())),
            steps=(*parts.get("action_responses", ()), *steps),
            length=length,
            settle_within=parts.get("settle", SETTLE_WITHIN),
            expect=parts.get("expect", ()),
            always=parts.get("always", ()),
            never=parts.get("never", ()),
            violations=parts.get("violations", ()),
            ignore=parts.get("ignore", ()),
        )
        with within(_key(raw, "start")):
            states(filled({**case.start}, case.variables), inventory)
        with within(_key(raw, "models")):
            modelled = [model.entity_id for model in case.models]
            if twice := next((e for e in modelled if modelled.count(e) > 1), None):
                raise ConfigError(f"There are two models of {twice}")
        with within(_key(raw, "relations")):
            written = parts.get("relations", ())
            relations = tuple(parse_relation(each, case, inventory) for each in written)
        observed = dict.fromkeys(each for r in relations for each in r.same)
        case = replace(case, observed=tuple(observed))
        return Scenario(str(parts["name"]), place, case, relations)

    def _policy_ids(self, raw: Any) -> tuple[str, ...]:
        for name in (names := validation.ids(raw)):
            if name not in self._policies:
                cause = f"There is no policy with the id '{name}'"
                raise ConfigError(
                    cause, at=name, suggestion=closest(name, self._policies)
                )
        return tuple(map(str, names))


def _key(raw: Mapping[str, Any], name: str) -> str | None:
    """Return a mapping's key as it was written, which has its line."""
    return next((key for key in raw if key == name), None)


def _settle(raw: Any) -> float | None:
    if isinstance(raw, bool):
        return SETTLE_WITHIN if raw else None
    if not 0 < (seconds := duration(raw)) <= 30 * 86400:
        raise ConfigError("'settle' is false, or a time of up to 30 days")
    return seconds
