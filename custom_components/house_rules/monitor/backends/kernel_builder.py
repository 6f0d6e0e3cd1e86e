"""Builds kernels in the background, since importing and compiling them is slow."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..plan import Plan
from .base import Takeover
from .kernel_layout import Unsupported

if TYPE_CHECKING:  # It imports NumPy.
    from .kernel_checker import Engine

_LOGGER = logging.getLogger(__name__)


def user_cache() -> Path:
    """Return the folder for what is kept between runs outside Home Assistant."""
    folder = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(folder, "house-rules")


class CheckerSwitch(NamedTuple):
    """A report that one checker has replaced another, with the error if that failed."""

    old: str
    new: str
    error: Exception | None = None


@dataclass(frozen=True, slots=True)
class KernelBuilder:
    """A builder of a plan's NumPy, Numba or CUDA checkers, as jobs given to `run`."""

    cache: Path = field(default_factory=user_cache)
    #: How many threads one check may use.
    threads: int = os.cpu_count() or 1
    run: Callable[[Callable[[], None]], object] = lambda job: job()
    on_switch: Callable[[CheckerSwitch], object] = lambda _switch: None

    def start_build(self, plan: Plan, engine: str) -> Future[Takeover | None]:
        """Start to build a plan's kernels. The result is None if the engine cannot."""
        built = Future[Takeover | None]()
        self.run(lambda: built.set_result(self._build(plan, engine)))
        return built

    def engine(self, plan: Plan, name: str) -> Engine | None:
        """Build an engine for a plan, if it can run that here. This blocks."""
        try:
            return None if obstacle(name) else _engine(name)(plan, self)
        except Unsupported:
            return None
        except Exception:
            _LOGGER.exception("A policy stays in Python, because %s failed on it", name)
            return None

    def _build(self, plan: Plan, name: str) -> Takeover | None:
        if (engine := self.engine(plan, name)) is None:
            return None
        from .kernel_checker import KernelChecker  # noqa: PLC0415

        return lambda rows, matches: KernelChecker(name, engine, rows, matches)


def obstacle(name: str) -> str | None:
    """Return why an engine cannot run on this machine, if it cannot. This blocks."""
    try:
        _engine(name).probe()
    except ModuleNotFoundError as error:
        return f"the Python package '{error.name}' is not installed"
    except Exception as error:  # noqa: BLE001  # drivers raise what they like
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return None


def _engine(name: str) -> Any:
    module = import_module(f".{name}_engine", __package__)
    return getattr(module, f"{name.capitalize()}Engine")
