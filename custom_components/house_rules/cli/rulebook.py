"""Reads a folder's policies, and tells the user what is wrong with them."""

import linecache
import re
import sys
from collections.abc import Iterator

from ..home.configuration import Configuration
from ..home.folder.nodes import leaves
from ..home.mistakes import Mistake, locate
from ..home.policies import Rulebook, parse_policies
from .redaction import Redactor

_DURATIONS = ("for", "within", "grace", "after_offset", "before_offset")


def read_rulebook(configuration: Configuration) -> Rulebook | None:
    """Return the policies, or None if they have mistakes. Doubts are only printed."""
    inventory, redactor = configuration.inventory, Redactor(configuration.secrets)

    def report(label: str, mistake: Mistake) -> None:
        place = mistake.location and mistake.location.relative_to(configuration.folder)
        where = f"{place.file}:{place.line}: " if place else ""
        print(f"{where}{label}: {redactor.text(mistake.explanation)}", file=sys.stderr)

    degrees = configuration.site.temperature_unit
    rulebook = parse_policies(configuration.house_rules, inventory, degrees)
    misnamed = rulebook.missing(inventory, entities=False) if inventory.complete else []
    if mistakes := [*rulebook.mistakes, *misnamed]:
        for mistake in mistakes:
            report("error", mistake)
        return None

    # An entity need not be in the registry, so offline its absence proves nothing.
    if inventory.complete:
        for doubt in rulebook.missing(inventory, entities=True):
            report("warning", doubt)
    for doubt in _read_as_minutes(configuration):
        report("warning", doubt)
    empty = rulebook.empty_sets(inventory)
    for policy in rulebook.policies:
        for name in empty.get(policy.id, ()):
            cause = f"In the policy '{policy.id}', nothing known here matches {name}"
            report("warning", Mistake(cause, at=policy.location))
    return rulebook


def _read_as_minutes(configuration: Configuration) -> Iterator[Mistake]:
    """Yield each unquoted `10:00`, which only the file's own text tells from 600."""
    for _, key in leaves(list(configuration.house_rules)):
        if key in _DURATIONS and (place := locate(key)):
            linecache.checkcache(place.file)
            line = linecache.getline(place.file, place.line)
            if found := re.search(
                rf"\b{key}: +(-?)([1-9]\d*):([0-5]?\d)(?![\d:])", line
            ):
                sign, first, second = found.groups()
                yield Mistake(
                    f"YAML reads {sign}{first}:{second} as minutes and seconds. For "
                    f'hours, write "{sign}{first}:{second}:00"',
                    at=place,
                )
