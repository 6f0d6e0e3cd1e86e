"""Finds the last recorded values of the helpers that can set a limit."""

from dataclasses import replace

from ...logic.fields import NO_VALUE
from ...model.configuration import Configuration, can_set_limit
from ..sources.row_maker import rows_of
from ..sources.rows import REMOVED, History, Uptime, Wanted


def with_last_values(configuration: Configuration, history: History) -> Configuration:
    """Return a configuration whose helpers are as a history leaves them."""
    helpers = [*filter(can_set_limit, history.entities)]
    if not (helpers and history.runs):
        return configuration
    end = history.runs[-1].end
    recorded = {
        row.entity_id: row.state
        for batch in rows_of(history, Uptime(end, end), Wanted(helpers, ()))
        for row in batch
        if row.state not in (REMOVED, *NO_VALUE)
    }
    return replace(configuration, present={**configuration.present, **recorded})
