"""The variables that a response begins with."""

from collections.abc import Callable
from typing import Any

from homeassistant.core import HomeAssistant

from ...monitor.episodes import Episode
from ..monitoring.watcher import Watcher
from ..violations.episode_wording import EpisodeWording


def variables_from(
    hass: HomeAssistant, watcher: Watcher
) -> Callable[[Episode], dict[str, Any]]:
    """Return a function that gives an episode's bound variables and `measured`."""
    wording = EpisodeWording(hass, watcher.element)

    def variables(episode: Episode) -> dict[str, Any]:
        own = {**watcher.variables(episode)}
        if episode.policy.has_statistics:
            own.setdefault("measured", wording.measured(watcher.measured(episode)))
        return own

    return variables
