"""The least that a replay must do: read a CSV, and parse each number and time."""

import csv
import sys
from datetime import datetime
from pathlib import Path


def main() -> None:
    """Read the named file, whose numbers are its attributes or else its states."""
    with Path(sys.argv[1]).open(newline="") as file:
        rows = csv.reader(file)
        if len(next(rows)) == 3:
            for _, state, time in rows:
                float(state), datetime.fromisoformat(time).timestamp()
        else:
            for _, _, time, x, y in rows:
                float(x), float(y), datetime.fromisoformat(time).timestamp()


if __name__ == "__main__":
    main()
