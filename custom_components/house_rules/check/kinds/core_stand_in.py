"""Lets Home Assistant's schemas and validators run with no Home Assistant running.

This is the only module of `check` that relies on parts of it that are not public.
"""

from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import MappingProxyType, ModuleType, SimpleNamespace
from typing import Any, cast

import homeassistant
from homeassistant import core
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers import template
from homeassistant.util.unit_system import METRIC_SYSTEM

from ...compiler.jinja.templates import parse

COMPONENTS = Path(homeassistant.__file__).parent / "components"


class _Parser:
    """A template environment that only parses, as the compiler will have to."""

    def __init__(self) -> None:
        self.template_cache: dict[str, object] = {}

    def compile(self, source: str) -> object:
        return parse(source)


class _Core:
    """All of a core that validators use. Any id is in its entity registry."""

    def __init__(self, *, read_only: bool) -> None:
        entry = SimpleNamespace(entity_id="sensor.registered")
        entities = SimpleNamespace(get_entry=lambda _: entry)
        self.config = SimpleNamespace(units=METRIC_SYSTEM)
        data: dict[Any, Any] = {
            template._ENVIRONMENT: _Parser(),  # noqa: SLF001
            er.DATA_REGISTRY: SimpleNamespace(entities=entities),
        }
        self.data = MappingProxyType(data) if read_only else data


_CORES = {flag: _Core(read_only=flag) for flag in (False, True)}


@contextmanager
def stand_in(*, read_only: bool = False) -> Iterator[core.HomeAssistant]:
    """Give the validators that run in this thread a stand-in for the core.

    With `read_only`, a validator raises an error where it would make an empty registry
    of its own, such as that of conversation agents, and then miss a name in it.
    """
    hass = cast("core.HomeAssistant", _CORES[read_only])
    current = core._hass  # noqa: SLF001
    real, current.hass = current.hass, hass
    try:
        yield hass
    finally:
        current.hass = real


def at_once[T](validation: Coroutine[Any, Any, T]) -> T:
    """Return the result of a coroutine that waits for nothing."""
    try:
        validation.send(None)
    except StopIteration as end:
        return cast("T", end.value)
    validation.close()
    raise RuntimeError("It needs a running Home Assistant")


def core_module(name: str) -> ModuleType | None:
    """Return a module of an integration, unless it needs a library that is absent."""
    try:
        return import_module(f"homeassistant.components.{name}")
    except ImportError:
        return None


def is_core(integration: str, file: str = "manifest.json") -> bool:
    """Return whether Home Assistant comes with an integration that has some file."""
    return integration.isidentifier() and (COMPONENTS / integration / file).is_file()
