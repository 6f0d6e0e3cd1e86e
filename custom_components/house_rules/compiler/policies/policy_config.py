"""Parses all the `house_rules:` blocks of a configuration into a `PolicyConfig`."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePath
from typing import Any, get_args

from homeassistant.const import UnitOfTemperature
from probatio import Coerce

from ...analysis.priorities import NO_PRIORITIES, Priorities
from ...analysis.report.findings import Kind
from ...logic.policy import Location, Policy
from ...model.errors import ConfigError
from ...model.inventory import Inventory
from ...model.repeated_keys import RepeatedKey, refuse_repeats
from ...model.yaml_size import check_size
from ...monitor.backends import BACKENDS
from ...monitor.engine import MAX_DELAY
from ..conditions.purposes import Target
from ..jinja.scope import Scope
from . import validation
from .flaws import Flaw
from .forms import DeferredCheck, FormulaParser
from .ignores import Ignores
from .live_thresholds import Thresholds, adjusted
from .notification_settings import merged, parse_settings
from .parse_policy import parse_policy, written_id
from .references import Reference
from .sets import SetParser
from .size_and_units import check_fit
from .starters import catalogue, parse_starter
from .state_tests import StateTest, impossible_states
from .stored import StoredBlock, is_stored, parse_stored
from .typed_values import duration
from .validation import Validator, one_of, one_or_more, shown, validated, within, word

MOST_VALUES = 200_000


@dataclass(frozen=True, kw_only=True, slots=True)
class MonitorSettings:
    """The monitor's settings: `backend`, `max_delay` and `grace`."""

    backend: str = "auto"
    max_delay: float = MAX_DELAY
    #: For how long an entity that drops out keeps its last value.
    grace: float = 60.0


@dataclass(frozen=True, kw_only=True, slots=True)
class PolicyConfig:
    """The parsed `house_rules:` blocks: policies, settings and any mistakes in them."""

    policies: tuple[Policy, ...] = ()
    mistakes: tuple[ConfigError, ...] = ()
    #: For each policy id, what `missing` checks.
    references: Mapping[str, tuple[DeferredCheck, ...]] = field(default_factory=dict)
    priorities: Priorities = NO_PRIORITIES
    ignores: Ignores = field(default_factory=Ignores)
    tuning: MonitorSettings = MonitorSettings()
    thresholds: Thresholds = field(default_factory=Thresholds)
    #: The parsed keys of `notifications`, and whether no mistake has hidden any.
    notifications: Mapping[str, Any] = field(default_factory=dict)
    has_all_notifications: bool = True

    def may_have(self, policy_id: str) -> bool:
        """Return whether a policy is there, or may be behind a mistake."""
        return policy_id in self.references or any(
            each.policy == policy_id or each.hides_policies for each in self.mistakes
        )

    def missing(self, inventory: Inventory, *, entities: bool) -> list[ConfigError]:
        """Return the mistakes that leave a policy running: `unknown_ids` and `flaws`.

        `entities` says that the inventory has every entity. Otherwise their ids and
        options are not checked.
        """
        mistakes = self.unknown_ids(inventory, entities=entities)
        return mistakes + self.flaws(inventory if entities else None)

    def unknown_ids(self, inventory: Inventory, *, entities: bool) -> list[ConfigError]:
        """Return a mistake for each id that a policy names and the home lacks."""
        mistakes = []
        for policy_id, checks in self.references.items():
            named = (each for each in checks[::-1] if isinstance(each, Reference))
            for reference in {(r.kind, r.id): r for r in named}.values():
                knowable = entities or reference.kind != "entity"
                if knowable and (mistake := reference.mistake(inventory)):
                    mistake.policy = policy_id
                    mistakes.append(mistake)
        return mistakes

    def flaws(self, inventory: Inventory | None) -> list[ConfigError]:
        """Return each `Flaw`, and each test for a state that cannot occur.

        With an inventory, each entity's own options are checked too.
        """
        mistakes = []
        for policy_id, checks in self.references.items():
            tests = [each for each in checks if isinstance(each, StateTest)]
            found = [*impossible_states(tests, inventory)]
            found += [each.mistake() for each in checks if isinstance(each, Flaw)]
            for mistake in {str(each): each for each in found}.values():
                mistake.policy = policy_id
                mistakes.append(mistake)
        return mistakes

    def misfits(self, inventory: Inventory) -> list[ConfigError]:
        """Return a mistake for each policy whose sets are now too big, or mix units."""
        reader = _BlockReader()
        for policy in self.policies:
            with reader.noting(policy.location, policy=policy.id):
                check_fit(policy, inventory)
        return reader.mistakes

    def names(self, entity_id: str) -> bool:
        """Return whether any policy names an entity."""
        checks = (each for some in self.references.values() for each in some)
        return any(isinstance(m, Reference) and m.id == entity_id for m in checks)

    def empty_sets(self, inventory: Inventory) -> dict[str, list[str]]:
        """Return the names of each policy's empty sets, if it has any."""
        sets = {over for policy in self.policies for over in policy.sets}
        empty = {over for over in sets if _is_empty(over, inventory)}

        def is_lacking(over: object) -> bool:
            return over in empty and not getattr(over, "optional", False)

        return {
            policy.id: [*dict.fromkeys(names)]
            for policy in self.policies
            if (names := [*map(str, filter(is_lacking, policy.sets))])
        }


def _is_empty(over: Hashable, inventory: Inventory) -> bool:
    kinds = over.kinds if isinstance(over, Target) else [over]
    return not any(map(inventory.has_members, kinds))


def parse_policies(
    blocks: Iterable[Any],
    inventory: Inventory,
    degrees: str = UnitOfTemperature.CELSIUS,
) -> PolicyConfig:
    """Parse the blocks. A mistake drops only the policy or setting that it is in.

    `degrees` is the home's unit of temperature. Starters are read from their files.
    """
    reader = _BlockReader()
    for block in blocks:
        if isinstance(block, StoredBlock):
            reader.stored.append(block)
            continue
        with reader.noting(block, hides_policies=True):
            check_size(block, MOST_VALUES)
            reader.read(block)
    sets, scope = SetParser(reader.sets), Scope(inventory, policy=True)
    policies: dict[str, Policy] = {}
    references = {}
    for raw, policy_id, parse in reader.declared(degrees):
        parser = FormulaParser(scope, sets, [])
        with reader.noting(raw, policy=policy_id, hides_policies=not policy_id):
            policy = parse(parser)
            check_fit(policy, inventory)
            if first := policies.get(policy.id):
                where = _seen_from(policy.location, first.location)
                raise ConfigError(f"Another policy has the id '{policy.id}'{where}")
            policies[policy.id] = policy
            references[policy.id] = tuple(parser.references)
    reported = {(mistake.location, mistake.cause) for mistake in reader.mistakes}
    for name in reader.sets:
        with reader.noting(name):
            try:
                sets.parse(name)
            except ConfigError as mistake:
                if (mistake.location, mistake.cause) not in reported:
                    raise
    return PolicyConfig(
        policies=tuple(policies.values()),
        mistakes=tuple(reader.mistakes),
        references=references,
        priorities=Priorities(**reader.priorities),
        ignores=reader.ignores,
        tuning=MonitorSettings(**reader.tuning),
        thresholds=reader.thresholds,
        notifications=reader.notifications,
        has_all_notifications=reader.has_all_notifications,
    )


def _seen_from(here: Location | None, there: Location | None) -> str:
    if here is None or there is None:
        return ""
    if is_stored(here):
        return f", on line {there.line} of {PurePath(there.file).name}. Delete one"
    file = "" if here.file == there.file else f" of {PurePath(there.file).name}"
    return f", on line {there.line}{file}"


_TUNING: dict[str, Validator] = {
    "backend": one_of(*BACKENDS),
    "max_delay": duration,
    "grace": duration,
}
_IGNORE: dict[str, Validator] = {
    "findings": one_or_more(word),
    "kinds": one_or_more(one_of(*get_args(Kind.__value__))),
    "automations": one_or_more(word),
    "labels": one_or_more(word),
}


class _BlockReader:
    """A reader that merges the main `house_rules:` block with those of packages."""

    def __init__(self) -> None:
        self.mistakes: list[ConfigError] = []
        self.policies: list[Any] = []
        #: Each mention of a starter, with its settings if it has any.
        self.starters: list[tuple[str, Any]] = []
        self.stored: list[StoredBlock] = []
        self.sets: dict[str, Any] = {}
        self.priorities: dict[str, dict[str, float]] = {}
        self.ignores = Ignores()
        self.tuning: dict[str, Any] = {}
        self.thresholds = Thresholds()
        self.notifications: dict[str, Any] = {}
        self.has_all_notifications = True

    @contextmanager
    def noting(
        self, *nodes: object, policy: str | None = None, hides_policies: bool = False
    ) -> Iterator[None]:
        """Record any `ConfigError` that the body raises, and carry on."""
        try:
            with within(*nodes):
                yield
        except ConfigError as mistake:
            mistake.policy = policy
            mistake.hides_policies |= hides_policies
            self.mistakes.append(mistake)
            self.has_all_notifications &= not hides_policies

    def read(self, block: Any) -> None:
        """Add one block, key by key."""
        keys: dict[str, Validator] = {
            "sets": self._add_sets,
            "policies": self._add_policies,
            "starters": self._add_starters,
            "priorities": self._add_priorities,
            "ignore": self._add_ignores,
            "live_conflicts": self._add_thresholds,
            "notifications": self._add_notifications,
            **_TUNING,
        }
        if isinstance(block, list):
            for item in block:
                self.read(item)
            return
        if isinstance(block, RepeatedKey):
            raise block.mistake()
        for key, value in block.items() if isinstance(block, Mapping) else ():
            is_of_policies = key in ("sets", "policies", "starters")
            with self.noting(hides_policies=is_of_policies):
                # Repeats inside those are checked with the policy that they affect.
                refuse_repeats(key, None if is_of_policies else value)
        entries = [block]
        if isinstance(block, Mapping):
            entries = [{key: value} for key, value in block.items()]
        for entry in entries if block else ():
            is_known = isinstance(entry, Mapping) and entry.keys() <= keys.keys()
            with self.noting(block, hides_policies=not is_known):
                values = validated(entry, "house_rules", keys)
                self.tuning |= {k: v for k, v in values.items() if k in _TUNING}

    def declared(
        self, degrees: str
    ) -> Iterator[tuple[Any, str | None, Callable[[FormulaParser], Policy]]]:
        """Yield the YAML, id and parsing function of each policy and starter.

        A starter without settings is skipped if anything else has its id. Stored
        policies come last, so that they give way to those in files.
        """
        for raw in self.policies:
            yield raw, written_id(raw), partial(parse_policy, raw)
        taken = {*map(written_id, self.policies), *(each.id for each in self.stored)}
        taken |= {name for name, settings in self.starters if settings is not None}
        for name, settings in self.starters:
            if settings is not None or name not in taken:
                taken.add(name)
                parse = partial(parse_starter, name, settings, degrees=degrees)
                # A misspelt name has no id, so the starter that was meant runs on.
                yield name, str(name) if name in catalogue() else None, parse
        for block in self.stored:
            parse = partial(parse_stored, block, degrees=degrees)
            yield block.location, block.id, parse

    def _add_starters(self, raw: Any) -> None:
        if isinstance(raw, list):
            for item in raw:
                self._add_starters(item)
        elif raw is not None:
            named = raw.items() if isinstance(raw, Mapping) else [(raw, None)]
            for name, settings in named:
                if not isinstance(name, str):
                    cause = f"A starter is given by its name, not as {shown(name)}"
                    raise ConfigError(cause)
                self.starters.append((name, settings))

    def _add_policies(self, raw: Any) -> None:
        if isinstance(raw, list):
            # `!include_dir_list` gives a list for each file.
            for item in raw:
                self._add_policies(item)
        elif raw:
            self.policies.append(raw)

    def _add_sets(self, raw: Any) -> None:
        written = validated(raw or {}, "'sets'", _any_key(raw, validation.as_written))
        for name in raw or ():
            with self.noting(name, raw):
                if self.sets.setdefault(name, written[str(name)]) != written[str(name)]:
                    raise ConfigError(f"Another set is called '{name}'")

    def _add_priorities(self, raw: Any) -> None:
        def numbers(value: Any) -> dict[str, Any]:
            return validated(
                value, "a list of priorities", _any_key(value, Coerce(float))
            )

        keys = dict.fromkeys(("automations", "labels"), numbers)
        for key, values in validated(raw or {}, "'priorities'", keys).items():
            self.priorities.setdefault(key, {}).update(values)

    def _add_thresholds(self, raw: Any) -> None:
        self.thresholds = adjusted(self.thresholds, raw)

    def _add_notifications(self, raw: Any) -> None:
        before = len(self.mistakes)
        is_mapping = isinstance(raw, Mapping)
        for part in [{k: v} for k, v in raw.items()] if is_mapping else [raw]:
            with self.noting(*part if is_mapping else (), raw):
                self.notifications = merged(self.notifications, parse_settings(part))
        self.has_all_notifications &= len(self.mistakes) == before

    def _add_ignores(self, raw: Any) -> None:
        values = validated(raw or {}, "'ignore'", _IGNORE)
        self.ignores |= Ignores(
            **{k: frozenset(map(str, v)) for k, v in values.items()}
        )


def _any_key(raw: Any, validator: Validator) -> dict[str, Validator]:
    return dict.fromkeys(raw if isinstance(raw, Mapping) else (), validator)
