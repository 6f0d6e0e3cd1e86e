"""The JSON report of `check` as SARIF 2.1.0, which code review tools read."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.parse import quote

from ...const import NAME
from ..arguments import Json, manifest
from .findings_text import TITLES

SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/"
    "sarif-schema-2.1.0.json"
)
ROOT = "SRCROOT"


def sarif(report: Json, folder: Path) -> Json:
    """Return a log with one run. Paths start at the working directory, if they can."""
    root = Path.cwd() if folder.is_relative_to(Path.cwd()) else folder
    locate, about = partial(_location, folder, root), manifest()
    driver = {
        "name": NAME,
        "version": about["version"],
        "informationUri": about["documentation"],
        "rules": [
            {"id": kind, "shortDescription": {"text": title}}
            for kind, title in TITLES.items()
        ],
    }
    gaps = [
        {
            "level": "warning" if gap["undecided"] else "note",
            "message": _message(gap["cause"]),
            "locations": [locate(gap["location"])] if gap["location"] else [],
        }
        for gap in report["coverage"]["gaps"]
    ]
    run = {
        "tool": {"driver": driver},
        "originalUriBaseIds": {ROOT: {"uri": f"{root.as_uri().removesuffix('/')}/"}},
        "invocations": [
            {"executionSuccessful": True, "toolExecutionNotifications": gaps}
        ],
        "results": [_result(finding, locate) for finding in report["findings"]],
    }
    return {"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}


def _location(folder: Path, root: Path, location: Json) -> Json:
    path = folder / location["file"]
    artifact = {"uri": path.as_uri()}
    if path.is_relative_to(root):
        artifact = {"uri": quote(path.relative_to(root).as_posix()), "uriBaseId": ROOT}
    region = {"startLine": location["line"]}
    return {"physicalLocation": {"artifactLocation": artifact, "region": region}}


def _result(finding: Json, locate: Callable[[Json], Json]) -> Json:
    locations = [*map(locate, finding["locations"])]
    steps = (line for line in finding["witness"]["lines"] if line != finding["summary"])
    fixes = (f"Fix: {fix['description']}\n{fix['yaml']}" for fix in finding["fixes"])
    advice = None if finding["fixes"] else finding["advice"]
    said = [finding["summary"], finding["history"], "\n".join(steps), *fixes, advice]
    parts = filter(None, said)
    result = {
        "ruleId": finding["kind"],
        "ruleIndex": [*TITLES].index(finding["kind"]),
        "level": _level(finding),
        "message": _message("\n\n".join(parts)),
        "locations": locations[:1],
        "relatedLocations": [{"id": n, **at} for n, at in enumerate(locations[1:], 1)],
        "partialFingerprints": {"houseRulesFinding/v1": finding["id"]},
        "properties": {
            key: finding[key]
            for key in (
                "certainty",
                "automations",
                "policies",
                "entities",
                "seen",
                "last_seen",
            )
        },
    }
    if "baseline_state" in finding:
        result["baselineState"] = finding["baseline_state"]
    return result


def _level(finding: Json) -> str:
    minor = finding["certainty"] == "possible" or finding["on_request"]
    if minor or finding["same_cause_as"]:
        return "note"
    return {"critical": "error", "info": "note"}.get(finding["severity"], "warning")


def _message(text: str) -> Json:
    """Return a SARIF message, with what looks like a placeholder or link escaped."""
    unlinked = re.sub(r"\[([^\[\]]*)\](?=\()", r"\\[\1\\]", text)
    return {"text": re.sub(r"[{}]", r"\g<0>\g<0>", unlinked)}
