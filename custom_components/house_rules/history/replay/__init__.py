"""Runs policies over a history, to find when they would have been broken."""

from .recorded_entities import as_recorded
from .replayer import Replayer
from .result import ReplayedEpisode, ReplayResult, Summary

__all__ = ["ReplayResult", "ReplayedEpisode", "Replayer", "Summary", "as_recorded"]
