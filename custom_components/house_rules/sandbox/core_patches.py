"""Patches Home Assistant so that one process can cheaply create thousands of cores."""

import gc
import mimetypes
from functools import cache
from typing import Any

from homeassistant.core import HomeAssistant
from homeassistant.helpers.storage import Store
from homeassistant.helpers.template import TemplateEnvironment

#: How many used cores may pile up before they are garbage collected.
MAX_USED_CORES = 8

_cores: list[HomeAssistant] = []


def new_core(folder: str) -> HomeAssistant:
    """Return a new core. Earlier ones must not be used any more."""
    _patch_once()
    if len(_cores) >= MAX_USED_CORES:
        # Home Assistant's caches keep each core alive, so empty it to free its data.
        for used in _cores:
            vars(used).clear()
        _cores.clear()
        gc.collect()
    _cores.append(hass := HomeAssistant(folder))
    return hass


@cache
def _patch_once() -> None:
    """Turn off saving to storage, and compile each template once for all cores."""
    original = TemplateEnvironment.compile
    compiled: dict[tuple[object, ...], Any] = {}

    def compile_once(env: TemplateEnvironment, *args: Any, **kwargs: Any) -> Any:
        key = (env.hass is None, env.limited, *args, *kwargs.items())
        if key not in compiled:
            compiled[key] = original(env, *args, **kwargs)
        return compiled[key]

    async def save_nothing(*_: Any) -> None:
        pass

    TemplateEnvironment.compile = compile_once  # type: ignore[method-assign,assignment]
    Store.async_save = save_nothing  # type: ignore[method-assign,assignment]
    Store.async_delay_save = lambda *_, **__: None  # type: ignore[method-assign]
    mimetypes.init = lambda *_, **__: None
