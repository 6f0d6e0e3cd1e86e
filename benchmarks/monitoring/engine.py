"""The checkers and schedulers to compare, by name."""

from functools import partial

from custom_components.house_rules.monitor.backends import BackendChoice
from custom_components.house_rules.monitor.scheduler import KeyedGeas, SchedulerFactory
from tests.monitor.variants import BACKENDS, FixedSize, Geas, Immediate, PaperGeas

__all__ = ["BACKENDS", "SCHEDULERS", "available"]

SCHEDULERS: dict[str, SchedulerFactory] = {
    "immediate": Immediate,
    **{f"batch{size}": partial(FixedSize, size) for size in range(2, 7)},
    "geas-paper": PaperGeas,
    "geas-unkeyed": Geas,
    "geas": KeyedGeas,
}


def available(name: str) -> BackendChoice:
    """Return a backend, or exit: its fallback's time must not pass for its own."""
    if obstacle := BACKENDS[name].obstacle():
        raise SystemExit(f"{name} cannot run here: {obstacle}")
    return BACKENDS[name]
