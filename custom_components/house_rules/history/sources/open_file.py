"""Opens a history file as a CSV or a database, going by its content."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from errno import ENOSPC
from io import BufferedReader, FileIO, TextIOWrapper
from pathlib import Path
from tempfile import TemporaryFile, gettempdir

from charset_normalizer import from_bytes

from ...model.errors import ConfigError
from .csv_file import CsvHistory
from .external_sort import ExternalSort
from .rows import History
from .time_parser import TimeParser

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
#: How many bytes are read to detect the encoding.
_SAMPLE = 8 << 20
_SQLITE = b"SQLite format 3\0"
#: How the files that are most often given by mistake begin.
_OTHER_KINDS = {
    b"PK\x03\x04": "is a spreadsheet or a zip archive. Save it as CSV, or unpack it",
    b"\xd0\xcf\x11\xe0": "is a spreadsheet. Save it as CSV",
    b"\x1f\x8b": "is compressed. Unpack it",
    b"\x37\x7f\x06": "is a database's log. Give the database, whose name has no '-wal'",
}


@contextmanager
def open_history(
    path: Path, times: TimeParser, progress: Callable[[float], None]
) -> Iterator[History]:
    """Open a recorder database or a CSV. `progress` gets the share of a CSV read."""
    with ExitStack() as stack:
        history: History
        try:
            with BufferedReader(path.open("rb", buffering=0), _SAMPLE) as file:
                header = file.peek()
                for start, advice in _OTHER_KINDS.items():
                    if header.startswith(start):
                        raise ConfigError(f"'{path}' {advice}")
                if not header.startswith(_SQLITE):
                    sorter = ExternalSort(stack.enter_context(TemporaryFile()))
                    with TextIOWrapper(file, _encoding(file), newline="") as lines:
                        history = CsvHistory(lines, times, sorter, progress)
        except UnicodeError:
            cause = f"'{path}' is not all in one encoding. Save it as UTF-8"
            raise ConfigError(cause) from None
        except OSError as error:
            if error.errno == ENOSPC:
                cause = f"There is no room in '{gettempdir()}' to sort '{path}'"
                raise ConfigError(f"{cause}. Set TMPDIR to another folder") from None
            raise ConfigError(f"'{path}' cannot be read: {error.strerror}") from None
        if header.startswith(_SQLITE):
            from .sqlite_file import read_database  # noqa: PLC0415 (slow to import)

            history = read_database(path, header)
        yield history


def _encoding(file: BufferedReader[FileIO]) -> str:
    sample = file.peek()
    if len(sample) == _SAMPLE or not file.seekable():  # It may end inside a character.
        sample = sample[: (sample.rfind(b"\n") + 1) & ~1]
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1)
    # The library's best guess for a short text in UTF-8 can be Windows-1252.
    fitting = {name for match in matches for name in match.could_be_from_charset}
    return min(fitting, key=_ENCODINGS.index, default="utf_8")
