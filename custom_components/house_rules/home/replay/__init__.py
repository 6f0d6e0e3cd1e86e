"""Runs policies over a history: when would they have been broken?"""

from .player import Player
from .result import Episode, Replay, Summary
from .roster import as_recorded

__all__ = ["Episode", "Player", "Replay", "Summary", "as_recorded"]
