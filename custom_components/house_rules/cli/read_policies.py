"""Reads a folder's policies and time zone, and tells the user what is wrong."""

import linecache
import re
from collections.abc import Iterator
from datetime import tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from ..compiler.effects.redefinitions import with_gained_options
from ..compiler.policies.policy_config import PolicyConfig, parse_policies
from ..compiler.policies.stored import is_stored
from ..model.configuration import Configuration
from ..model.errors import ConfigError, locate
from ..model.redaction import Redactor
from ..model.yaml_nodes import leaves
from .error_output import CommandAborted, print_errors

_DURATIONS = ("for", "within", "grace", "after_offset", "before_offset")


def read_policy_config(configuration: Configuration) -> PolicyConfig:
    """Return the policies and print any warnings, or print the errors and abort.

    A mistake in a stored policy is a warning, since no file can correct it.
    """
    inventory, folder = configuration.inventory, configuration.folder
    redactor = Redactor(configuration.secrets)
    degrees = configuration.site.temperature_unit
    policy_config = parse_policies(configuration.house_rules, inventory, degrees)
    errors = [*policy_config.mistakes]
    if inventory.complete:
        errors += policy_config.unknown_ids(inventory, entities=False)
    in_stored = [each for each in errors if is_stored(each.location)]
    if errors := [each for each in errors if each not in in_stored]:
        print_errors("error", errors, redactor, folder)
        raise CommandAborted
    for mistake in in_stored:
        if mistake in policy_config.mistakes:
            mistake.cause = f"This policy is left out. {mistake.cause}"
    warnings = [*in_stored, *_warnings(configuration, policy_config)]
    print_errors("warning", {str(w): w for w in warnings}.values(), redactor, folder)
    return policy_config


def zone_of(configuration: Configuration) -> tzinfo:
    """Return a home's time zone."""
    try:
        return ZoneInfo(name := configuration.site.time_zone)
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise ConfigError(f"'{name}' is not a time zone") from None


def _warnings(
    configuration: Configuration, policy_config: PolicyConfig
) -> Iterator[ConfigError]:
    # An entity need not be in the registry, so offline its absence proves nothing.
    if (inventory := configuration.inventory).complete:
        yield from policy_config.unknown_ids(inventory, entities=True)
    yield from policy_config.flaws(with_gained_options(configuration))
    yield from _read_as_minutes(configuration)
    empty = policy_config.empty_sets(inventory)
    for policy in policy_config.policies:
        for name in empty.get(policy.id, ()):
            cause = f"In the policy '{policy.id}', nothing known here matches {name}"
            yield ConfigError(cause, at=policy.location)


def _read_as_minutes(configuration: Configuration) -> Iterator[ConfigError]:
    """Warn of each unquoted `10:00`. YAML reads it as 600, so this reads the file."""
    for _, key in leaves(list(configuration.house_rules)):
        if key in _DURATIONS and (place := locate(key)):
            linecache.checkcache(place.file)
            line = linecache.getline(place.file, place.line)
            unquoted = rf"\b{key}: +(-?)([1-9]\d*):([0-5]?\d)(?![\d:])"
            if found := re.search(unquoted, line):
                sign, first, second = found.groups()
                yield ConfigError(
                    f"YAML reads {sign}{first}:{second} as minutes and seconds. For "
                    f'hours, write "{sign}{first}:{second}:00"',
                    at=place,
                )
