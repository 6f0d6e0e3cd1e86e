"""The mutation operators, which plant faults in a home's automations."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from custom_components.house_rules.loaders.folder.folder_configuration import (
    load_folder,
)
from custom_components.house_rules.model.configuration import Automation, Configuration

from .trees import Tree, action, mappings, part, plain, platform, seconds

OPPOSITES = {"turn_on": "turn_off", "lock": "unlock", "open_cover": "close_cover"}
OPPOSITES |= {off: on for on, off in OPPOSITES.items()}
GUARDS = ("state", "numeric_state", "template", "time", "sun", "zone", "trigger")
DEVICES = ("light", "switch", "fan", "input_boolean", "homeassistant", "lock", "cover")


@dataclass(frozen=True, kw_only=True, slots=True)
class Mutant:
    """An edit of a home that may plant a fault, as automations to replace or add."""

    name: str
    operator: str
    #: Each replaces the one with its key, if any. The first has the fault.
    automations: tuple[Automation, ...]
    #: The same edit without the fault, where that is not the home as it was.
    control: tuple[Automation, ...] = ()


def load_homes(folder: Path) -> dict[str, Configuration]:
    """Return the configurations in the subfolders of a folder, by name."""
    paths = sorted(folder.glob("*/configuration.yaml"))
    if not paths:
        raise SystemExit(f"No subfolder of {folder} has a configuration.yaml")
    return {path.parent.name: load_folder(path.parent) for path in paths}


def edited(home: Configuration, automations: tuple[Automation, ...]) -> Configuration:
    """Return a home with some automations replaced or added."""
    new = {automation.key: automation for automation in automations}
    kept = [new.pop(old.key, old) for old in home.automations]
    return replace(home, automations=(*kept, *new.values()))


def eligible(home: Configuration) -> list[Automation]:
    """Return the automations that are enabled, and that a finding can tell apart."""
    uses = Counter(automation.key for automation in home.automations)
    return [a for a in home.automations if a.enabled and uses[a.key] == 1]


def mutants(home: Configuration) -> Iterator[Mutant]:
    """Yield every mutant of a home, faulty or not."""
    for automation in eligible(home):
        for operator, mutate in OPERATORS.items():
            for number, (faulty, control) in enumerate(mutate(automation)):
                yield Mutant(
                    name=f"{automation.key}/{operator}/{number}",
                    operator=operator,
                    automations=faulty,
                    control=control,
                )


type Edits = Iterator[tuple[tuple[Automation, ...], tuple[Automation, ...]]]


def flipped_copy(automation: Automation) -> Edits:
    """Copy an automation, and reverse one of the copy's actions."""
    for copy in _flipped_copies(automation):
        yield (copy,), ()


def overlapping_shifts(automation: Automation) -> Edits:
    """Run an automation by day and its reverse by night, then make the two overlap."""
    day = _during(automation, "06:00:00", "18:00:00")
    for copy in _flipped_copies(automation):
        night = _during(copy, "18:00:00", "06:00:00")
        yield (_during(copy, "15:00:00", "09:00:00"), day), (night, day)


def dropped_guard(automation: Automation) -> Edits:
    """Remove one condition: the automation's own, or one of a branch or a step."""

    def guards(config: Tree) -> Iterator[Tree]:
        for node in mappings([part(config, "condition"), part(config, "action")]):
            if node.get("condition") in GUARDS:
                yield node

    def drop(guard: Tree) -> None:
        guard.clear()
        guard.update(condition="and", conditions=[])

    for config in _each_changed(automation, guards, drop):
        yield (replace(automation, config=config),), ()


def widened_window(automation: Automation) -> Edits:
    """Widen one time window by three hours each way, or one range by half."""

    def windows(config: Tree) -> Iterator[Tree]:
        for node in mappings(config):
            kind = node.get("condition") or platform(node)
            if kind in ("time", "numeric_state") and _bounds(node):
                yield node

    def widen(window: Tree) -> None:
        for key, bound in _bounds(window).items():
            outwards = -1 if key in ("after", "above") else 1
            if key in ("above", "below"):
                window[key] = bound + outwards * max(abs(bound) / 2, 1)
            else:
                minutes = min(max(int(bound) // 60 + outwards * 180, 0), 24 * 60 - 1)
                window[key] = "{:02}:{:02}:00".format(*divmod(minutes, 60))

    for config in _each_changed(automation, windows, widen):
        yield (replace(automation, config=config),), ()


OPERATORS: dict[str, Callable[[Automation], Edits]] = {
    operator.__name__: operator
    for operator in (flipped_copy, overlapping_shifts, dropped_guard, widened_window)
}


def _each_changed(
    automation: Automation,
    places: Callable[[Tree], Iterator[Tree]],
    change: Callable[[Tree], None],
) -> Iterator[Tree]:
    for index, _ in enumerate(places(plain(automation.config))):
        config = plain(automation.config)
        change(list(places(config))[index])
        yield config


def _flipped_copies(automation: Automation) -> Iterator[Automation]:
    def switches(config: Tree) -> Iterator[Tree]:
        for step in mappings(part(config, "action")):
            domain, _, verb = (action(step) or "").partition(".")
            if domain in DEVICES and verb in OPPOSITES:
                yield step

    def flip(step: Tree) -> None:
        domain, _, verb = str(action(step)).partition(".")
        step["action" if "action" in step else "service"] = (
            f"{domain}.{OPPOSITES[verb]}"
        )
        for key in step.keys() & {"data", "data_template"}:
            if isinstance(data := step[key], dict):
                step[key] = {k: data[k] for k in data.keys() & {"entity_id"}}

    key = f"{automation.key} copy"
    for config in _each_changed(automation, switches, flip):
        yield replace(
            automation,
            key=key,
            entity_id=f"{automation.entity_id}_copy",
            config=config | {"id": key, "alias": key},
        )


def _during(automation: Automation, after: str, before: str) -> Automation:
    config = plain(automation.config)
    window = {"condition": "time", "after": after, "before": before}
    config["conditions"] = [*part(config, "condition"), window]
    config.pop("condition", None)
    return replace(automation, config=config)


def _bounds(window: Tree) -> dict[str, float]:
    keys = ("after", "before", "above", "below")
    return {key: at for key in keys if (at := seconds(window.get(key))) is not None}
