"""Makes it cheap for one process to go through thousands of cores."""

import gc
import mimetypes
from functools import cache
from typing import Any

from homeassistant.core import HomeAssistant
from homeassistant.helpers.storage import Store
from homeassistant.helpers.template import TemplateEnvironment

#: How many spent cores may wait for the garbage collector.
MOST_SPENT = 8

_cores: list[HomeAssistant] = []


def new_core(folder: str) -> HomeAssistant:
    """Return a core, after which earlier ones must not be used."""
    _economise()
    if len(_cores) >= MOST_SPENT:
        # Home Assistant's caches hold on to a core, so leave them only its shell.
        for spent in _cores:
            vars(spent).clear()
        _cores.clear()
        gc.collect()
    _cores.append(hass := HomeAssistant(folder))
    return hass


@cache
def _economise() -> None:
    """Save nothing, and compile each template once for all cores."""
    compile_anew = TemplateEnvironment.compile
    compiled: dict[tuple[object, ...], Any] = {}

    def compile_once(env: TemplateEnvironment, *args: Any, **kwargs: Any) -> Any:
        key = (env.hass is None, env.limited, *args, *kwargs.items())
        if key not in compiled:
            compiled[key] = compile_anew(env, *args, **kwargs)
        return compiled[key]

    async def save_nothing(*_: Any) -> None:
        pass

    TemplateEnvironment.compile = compile_once  # type: ignore[method-assign,assignment]
    Store.async_save = save_nothing  # type: ignore[method-assign,assignment]
    Store.async_delay_save = lambda *_, **__: None  # type: ignore[method-assign]
    mimetypes.init = lambda *_, **__: None
