"""Counts the faulty and the sound days that examples/air_handler flags in a real log.

python -m benchmarks.air_handler FOLDER
"""

import csv
import gzip
import json
import sys
from collections import defaultdict
from contextlib import redirect_stdout
from datetime import date, datetime
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

from custom_components.house_rules.cli import main

EXAMPLE = Path(__file__).parents[1] / "examples" / "air_handler"
LOG = "MZVAV-2-2.csv.gz"


def days_of(folder: Path) -> dict[date, tuple[bool, set[str]]]:
    """Return for each day whether it is labelled faulty, and the policies it breaks."""
    with gzip.open(folder / LOG, "rt", newline="") as file:
        rows = list(csv.reader(file))
    faulty = defaultdict[date, bool](bool)
    for time, *_, label in rows[1:]:
        faulty[date.strptime(time.split()[0], "%m/%d/%Y")] |= label == "1"
    with TemporaryDirectory() as scratch, redirect_stdout(StringIO()) as output:
        with (path := Path(scratch, "log.csv")).open("w", newline="") as unlabelled:
            csv.writer(unlabelled).writerows(row[:-1] for row in rows)
        main(["replay", str(EXAMPLE), str(path), "--format", "json"])
    result = json.loads(output.getvalue())
    days = {day: (faulty[day], set[str]()) for day in sorted(faulty)}
    for episode in result["episodes"]:
        times = episode["start"], episode["end"] or result["end"]
        first, last = (datetime.fromisoformat(time).date() for time in times)
        for day, (_, policies) in days.items():
            if first <= day <= last:
                policies.add(episode["policy"])
    return days


if __name__ == "__main__":
    found = days_of(Path(sys.argv[1]))
    for day, (is_faulty, broken) in found.items():
        print(day, "faulty" if is_faulty else "sound ", *sorted(broken))
    for kind, wanted in {"faulty": True, "sound": False}.items():
        flags = [bool(broken) for label, broken in found.values() if label is wanted]
        print(f"{sum(flags)} of {len(flags)} {kind} days are flagged")
