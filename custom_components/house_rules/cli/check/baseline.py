"""Reads and writes a baseline: a file of findings that `check` should not report."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Self

from ...logic.policy import Location
from ...model.errors import ConfigError
from ...model.known_findings import KnownFindings, marks
from ..arguments import Json

VERSION = 1


class Baseline:
    """The accepted findings, read from a baseline file or from a whole JSON report."""

    def __init__(self, findings: Iterable[Json]) -> None:
        known = [*findings]
        self.ids: set[str] = {finding["id"] for finding in known}
        self.kinds: set[str] = {finding["kind"] for finding in known}
        self._all = _marks_of(known)
        self._sure = _marks_of(filter(_is_sure, known))

    @classmethod
    def read(cls, path: Path) -> Self:
        """Return the baseline in a file, or raise a `ConfigError`."""
        try:
            data = json.loads(path.read_bytes())
        except OSError as error:
            raise ConfigError(
                f"The baseline '{path}' cannot be read: {error.strerror}. "
                "--write-baseline makes one"
            ) from None
        except (ValueError, RecursionError) as error:
            place = Location(str(path), getattr(error, "lineno", 1))
            cause = f"This baseline is not JSON: {getattr(error, 'msg', error)}"
            raise ConfigError(cause, at=place) from None
        match data:
            case {"version": int(version)} if version > VERSION:
                raise ConfigError(
                    f"The baseline '{path}' has format version {version}, and this "
                    f"House Rules reads version {VERSION}. Update House Rules"
                )
            case {"version": 1, "findings": list(found)} if all(map(_is_entry, found)):
                return cls(found)
        raise ConfigError(
            f"'{path}' is not a baseline: that has a 'version', and 'findings' that "
            "each have an 'id', a 'kind' and 'automations'"
        )

    def state(self, finding: Json) -> Literal["new", "updated", "unchanged"]:
        """Return how a finding compares with the baseline, as SARIF's state."""
        if finding["id"] not in self.ids:
            return "new"
        # A finding that was only possible and is now certain counts as updated.
        known = self._sure if _is_sure(finding) else self._all
        is_known = known.covers(finding["id"], finding["subjects"])
        return "unchanged" if is_known else "updated"


def write_baseline(path: Path, findings: Iterable[Json]) -> None:
    """Write only the fields that identify each finding, so that diffs are small."""
    entries = [
        {key: finding[key] for key in ("id", "kind", "certainty")}
        | {key: sorted(finding[key]) for key in ("automations", "policies", "subjects")}
        for finding in sorted(findings, key=lambda finding: finding["id"])
    ]
    data = {"version": VERSION, "findings": entries}
    text = json.dumps(data, indent=2, ensure_ascii=False)
    try:
        path.write_text(f"{text}\n", encoding="utf-8", newline="\n")
    except OSError as error:
        cause = f"The baseline '{path}' cannot be written: {error.strerror}"
        raise ConfigError(cause) from None


def check_replaceable(path: Path) -> None:
    """Raise a `ConfigError` if writing a baseline would overwrite another file."""
    if path.is_file() and path.stat().st_size:
        try:
            Baseline.read(path)
        except ConfigError as error:
            cause = f"{error.cause}. To have it replaced, delete it first"
            raise ConfigError(cause, at=error.location) from None


def _is_entry(finding: object) -> bool:
    match finding:
        case {"id": str(), "kind": str(), "automations": list(), **rest}:
            return isinstance(rest.get("subjects", []), list)
    return False


def _is_sure(finding: Json) -> bool:
    return finding.get("certainty") != "possible"


def _marks_of(findings: Iterable[Json]) -> KnownFindings:
    return KnownFindings(
        m for each in findings for m in marks(each["id"], _subjects(each))
    )


def _subjects(finding: Json) -> list[str]:
    """Return a finding's subjects. A baseline need not list them."""
    implied = finding["automations"] if finding["kind"] == "unguarded" else []
    return [*finding.get("subjects", implied)]
