"""Opens the recorder's SQLite file read-only, even while Home Assistant uses it."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, NullPool, create_engine, inspect
from sqlalchemy.exc import DBAPIError

from ...model.errors import ConfigError
from .recorder_tables import RecorderHistory

_SLICE_ROWS = 10_000
_SECONDS_TO_WAIT_FOR_A_LOCK = 30
_TABLES = {"states", "recorder_runs", "schema_changes"}
#: The newest column that is read, and the release that added it.
_NEWEST_COLUMN, _OLDEST_RELEASE = "last_reported_ts", "2024.4"


def read_database(path: Path, header: bytes) -> RecorderHistory:
    """Return the history in a database, given the first bytes of its file."""
    # From the file format's write version: 2 if it keeps a write-ahead log.
    logs_ahead = header[18:19] == b"\x02"
    real = path.resolve()

    def open_file() -> sqlite3.Connection:
        # With no log file, nobody has it open. A normal reader would create one.
        at_rest = logs_ahead and not Path(f"{real}-wal").exists()
        uri = f"{real.as_uri()}?mode=ro&immutable={at_rest:d}"
        return sqlite3.connect(uri, timeout=_SECONDS_TO_WAIT_FOR_A_LOCK, uri=True)

    engine = create_engine("sqlite://", creator=open_file, poolclass=NullPool)

    @contextmanager
    def connect() -> Iterator[Connection]:
        try:
            with engine.connect() as db:
                yield db
        except DBAPIError as error:
            raise ConfigError(f"'{path}' {_describe_error(error.orig)}") from None
        except (TypeError, ValueError, LookupError) as error:
            # SQLite lets any column hold any value.
            cause = _damaged(f"a value is amiss ({error})")
            raise ConfigError(f"'{path}' {cause}") from None

    with connect() as db:
        schema = inspect(db)
        if not _TABLES.issubset(schema.get_table_names()):
            raise ConfigError(
                f"'{path}' is a database, but not Home Assistant's recorder's"
            )
        if _NEWEST_COLUMN not in (c["name"] for c in schema.get_columns("states")):
            raise ConfigError(
                f"'{path}' is from before Home Assistant {_OLDEST_RELEASE}. "
                "Start a newer one on a copy of it, which upgrades it"
            )
    return RecorderHistory(connect, slice_rows=_SLICE_ROWS)


def _describe_error(error: BaseException | None) -> str:
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return _damaged(error)
    return f"cannot be read: {error}"


def _damaged(how: object) -> str:
    return (
        f"is damaged: {how}. If it is a copy, make it with Home Assistant "
        "stopped, or replay the original"
    )
