"""Runs policies over a history: when would they have been broken?"""

from .recorded_entities import as_recorded
from .replayer import Player
from .result import Episode, Replay, Summary

__all__ = ["Episode", "Player", "Replay", "Summary", "as_recorded"]
