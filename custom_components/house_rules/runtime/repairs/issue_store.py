"""What House Rules remembers of its repairs across restarts."""

import probatio as vol
from homeassistant.core import callback

from ...bridge.token_bucket import TokenBucket
from ...const import DOMAIN
from ..storage.throttled_store import Data, Stores

_SCHEMA = vol.Schema(
    {
        **{vol.Optional(key): [str] for key in ("ignored", "announced", "summarised")},
        vol.Optional("accepted"): {str: [str]},
    },
    extra=vol.ALLOW_EXTRA,
)


class IssueStore:
    """The stored ids of ignored repairs and announced findings.

    Call `async_changed` after changing them.
    """

    def __init__(self, stores: Stores) -> None:
        #: Repairs that the user has ignored. Home Assistant forgets once one clears.
        self.ignored: set[str] = set()
        #: By a finding's repair, the subjects that it had whenever it was ignored.
        self.accepted: dict[str, set[str]] = {}
        #: Findings that have been announced, and are still there.
        self.announced: set[str] = set()
        #: Findings that share the summary repair.
        self.summarised: set[str] = set()
        self._store = stores.add(DOMAIN, _SCHEMA, self._data, self._restore)
        self._writes = TokenBucket(burst=10, seconds=60)

    async def _restore(self, data: Data) -> None:
        self.ignored.update(data.get("ignored", ()))
        self.accepted |= {k: set(v) for k, v in data.get("accepted", {}).items()}
        self.announced.update(data.get("announced", ()))
        self.summarised.update(data.get("summarised", ()))

    @callback
    def async_changed(self) -> None:
        """Save soon, if anything differs."""
        self._store.async_changed(self._writes, delay=1)

    def _data(self) -> Data:
        return {
            "ignored": sorted(self.ignored),
            "accepted": {key: sorted(each) for key, each in self.accepted.items()},
            "announced": sorted(self.announced),
            "summarised": sorted(self.summarised),
        }
