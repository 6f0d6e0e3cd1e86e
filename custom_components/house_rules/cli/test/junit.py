"""The JSON report of `test` as JUnit XML, which CI servers show."""

import re
from collections import Counter
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..arguments import Json
from .results_text import explanation

#: What XML cannot hold, even escaped.
_ILLEGAL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def junit(report: Json) -> str:
    """Return a suite for each file, and in that a test case for each scenario."""
    root = Element("testsuites", _totals("house-rules", report["scenarios"]))
    for file, group in groupby(report["scenarios"], lambda s: s["location"]["file"]):
        suite = SubElement(root, "testsuite", _totals(file, scenarios := [*group]))
        properties = SubElement(suite, "properties")
        SubElement(properties, "property", name="seed", value=str(report["seed"]))
        suite.extend(map(_case, scenarios))
    indent(root)
    text = tostring(root, encoding="us-ascii", xml_declaration=True).decode()
    return _ILLEGAL.sub("?", text)


def _totals(name: str, scenarios: list[Json]) -> dict[str, str]:
    tags = Counter(map(_tag, scenarios))
    return {
        "name": name,
        "tests": str(len(scenarios)),
        "failures": str(tags["failure"]),
        "errors": str(tags["error"]),
        "skipped": str(tags["skipped"]),
        "time": f"{sum(scenario['seconds'] for scenario in scenarios):.3f}",
    }


def _tag(scenario: Json) -> str | None:
    if any(f["kind"] in ("mistake", "error") for f in scenario["failures"]):
        return "error"
    return {"failed": "failure", "skipped": "skipped"}.get(scenario["status"])


def _case(scenario: Json) -> Element:
    file, line = scenario["location"]["file"], str(scenario["location"]["line"])
    case = Element("testcase", name=scenario["name"], classname=file, file=file)
    case.attrib |= {"line": line, "time": f"{scenario['seconds']:.3f}"}
    if (tag := _tag(scenario)) == "skipped":
        SubElement(case, tag, message="No edit since it passed can affect it")
    elif tag:
        first = scenario["failures"][0]
        texts = ("\n".join(explanation(failure)) for failure in scenario["failures"])
        element = SubElement(case, tag, type=first["kind"], message=first["message"])
        element.text = "\n\n".join(texts)
    if scenario["notes"]:
        SubElement(case, "system-out").text = "\n".join(scenario["notes"])
    return case
