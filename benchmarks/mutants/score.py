"""Ask the analyser about the mutants that `judge` found faulty."""

import argparse
import json
import sys
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Literal

from custom_components.house_rules.analysis.report.findings import Finding
from custom_components.house_rules.check.configuration_checker import check
from custom_components.house_rules.model.configuration import Configuration

from .mutations import edited, load_homes, mutants

CLASHES = ("race", "override", "loop")
TARGET = 0.95
COLUMNS = ("tried", "faulty", "found", "unusual", "possible", "missed", "control too")


def clashes(
    home: Configuration, pair: set[str], solver: Literal["z3", "sat"], *, quick: bool
) -> list[Finding]:
    """Return the races, overrides and loops that are found between two automations."""
    if quick:
        selected = tuple(a for a in home.automations if a.key in pair)
        home = replace(home, automations=selected)
    findings = check(home, (), solver=solver, everything=False).findings
    return [f for f in findings if f.kind in CLASHES and pair <= set(f.automations)]


def verdict(found: list[Finding]) -> str:
    """Return whether the user hears of one of some findings, and if not, why."""
    if any(finding.is_told for finding in found):
        return "found"
    if any(f.situation and f.situation.unusual for f in found):
        return "unusual"
    return "possible" if found else "missed"


def main() -> int:
    """Print each miss and a table. Fail if too few are found."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("homes", type=Path, help="a folder of configuration folders")
    parser.add_argument("verdicts", type=Path, help="the output of judge")
    parser.add_argument("--solver", choices=("z3", "sat"), default="sat")
    parser.add_argument("--only", default="", help="part of the names of the mutants")
    parser.add_argument("--every", type=int, default=1, help="take every nth mutant")
    parser.add_argument(
        "--quick", action="store_true", help="analyse the two automations on their own"
    )
    arguments = parser.parse_args()
    solver, quick = arguments.solver, arguments.quick
    verdicts = json.loads(arguments.verdicts.read_text())
    homes = load_homes(arguments.homes)
    by_name = {(name, m.name): m for name, h in homes.items() for m in mutants(h)}

    table: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for operator, tried in verdicts["tried"].items():
        table[operator]["tried"] = tried
    chosen = [f for f in verdicts["faulty"] if arguments.only in f["mutant"]]
    for fault in chosen[:: arguments.every]:
        home, mutant = homes[fault["home"]], by_name[fault["home"], fault["mutant"]]
        pair = set(fault["automations"])
        faulty = edited(home, mutant.automations)
        found = clashes(faulty, pair, solver, quick=quick)
        if (
            quick and found and verdict(found) != "found"
        ):  # The rest may be what makes it matter.
            found = clashes(faulty, pair, solver, quick=False)
        result = verdict(found)
        table[mutant.operator].update(["faulty", result])
        where = f"{fault['home']} {mutant.name} ({mutant.automations[0].location})"
        if result != "found":
            print(f"{result}: {fault['kind']} on {fault['entity']}, {where}")
            print(*(f"  {each.doubt or 'opaque'}\n" for each in found), sep="", end="")
        if mutant.operator != "flipped_copy":
            control = edited(home, mutant.control)
            if verdict(clashes(control, pair, solver, quick=True)) == "found":
                table[mutant.operator]["control too"] += 1
                print(f"reported without the fault as well: {where}")

    total = sum(table.values(), Counter[str]())
    print(f"\n{'':20}", *(f"{column:>12}" for column in COLUMNS))
    for name, row in (*table.items(), ("all", total)):
        print(f"{name:20}", *(f"{row[column]:12}" for column in COLUMNS))
    share = total["found"] / max(total["faulty"] - total["unusual"], 1)
    print(f"\nFound {share:.1%} of those that can happen in the ordinary world.")
    return share < TARGET


if __name__ == "__main__":
    sys.exit(main())
