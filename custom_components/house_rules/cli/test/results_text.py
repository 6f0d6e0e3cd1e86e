"""Formats the JSON report of `test` as text."""

from collections.abc import Iterator

from ..arguments import Json
from ..terminal import counted, paragraph, styled


def describe(report: Json) -> str:
    """Return a line for each scenario that ran, why any failed, and the verdict."""
    ran = [each for each in report["scenarios"] if each["status"] != "skipped"]
    text = "\n".join(line for scenario in ran for line in _scenario(scenario))
    return f"{text.rstrip()}\n\n{_verdict(report)}".lstrip("\n")


def explanation(failure: Json) -> Iterator[str]:
    """Yield the lines of a failure, with no colour."""
    if place := failure["location"]:
        yield "  {file}:{line}".format_map(place)
    yield paragraph(failure["message"], "  ")
    if "seed" in failure:
        yield f"  To repeat this: --seed {failure['seed']}"
    if failure["timeline"]:
        yield "  How the second case ends:" if "pair" in failure else "  Before that:"
    for entry in failure["timeline"]:
        yield paragraph(entry["text"], f"    {entry['time'][11:19]}  ")


def _scenario(scenario: Json) -> Iterator[str]:
    failed = scenario["failures"]
    mark = styled("FAILED", "red") if failed else styled("passed", "green")
    cases = f"  ({counted(scenario['cases'], 'case')})" if scenario["cases"] > 1 else ""
    yield f"{mark}  {scenario['name']}{styled(cases, 'dim') if cases else ''}"
    for note in scenario["notes"]:
        yield styled(paragraph(note, "  Note: "), "dim")
    for failure in scenario["failures"]:
        yield from explanation(failure)
        yield ""


def _verdict(report: Json) -> str:
    counts = report["summary"]
    words = {"failed": "failed", "passed": "passed", "skipped": "not affected by edits"}
    parts = ", ".join(f"{counts[key]:,} {words[key]}" for key in words if counts[key])
    total = counted(len(report["scenarios"]), "scenario")
    return styled(f"{total}: {parts}.", "red" if counts["failed"] else "green")
