"""Ask the analyser about the mutants that `judge` found faulty."""

import argparse
import json
import sys
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Literal

from custom_components.house_rules.check.configuration_checker import check
from custom_components.house_rules.model.configuration import Configuration

from .mutations import edited, load_homes, mutants

CLASHES = ("race", "override", "loop")
TARGET = 0.95
COLUMNS = ("tried", "faulty", "found", "possible", "missed", "control too")


def verdict(
    home: Configuration, pair: set[str], solver: Literal["z3", "sat"], *, quick: bool
) -> str:
    """Return whether the analyser reports a clash between two automations."""
    if quick:
        selected = tuple(a for a in home.automations if a.key in pair)
        home = replace(home, automations=selected)
    shown = [
        finding.shown_by_default
        for finding in check(home, (), solver=solver).findings
        if finding.kind in CLASHES and pair <= set(finding.automations)
    ]
    return "found" if any(shown) else "possible" if shown else "missed"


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
        result = verdict(edited(home, mutant.automations), pair, solver, quick=quick)
        table[mutant.operator].update(["faulty", result])
        where = f"{fault['home']} {mutant.name} ({mutant.automations[0].location})"
        if result != "found":
            print(f"{result}: {fault['kind']} on {fault['entity']}, {where}")
        if mutant.operator != "flipped_copy":
            control = edited(home, mutant.control)
            if verdict(control, pair, solver, quick=True) == "found":
                table[mutant.operator]["control too"] += 1
                print(f"reported without the fault as well: {where}")

    total = sum(table.values(), Counter[str]())
    print(f"\n{'':20}", *(f"{column:>12}" for column in COLUMNS))
    for name, row in (*table.items(), ("all", total)):
        print(f"{name:20}", *(f"{row[column]:12}" for column in COLUMNS))
    share = total["found"] / max(total["faulty"], 1)
    print(f"\nFound {share:.1%} of the faulty mutants.")
    return share < TARGET


if __name__ == "__main__":
    sys.exit(main())
