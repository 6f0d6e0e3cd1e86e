"""Count the automations of some homes that are fully modelled. Nothing is analysed."""

import argparse
import time
from pathlib import Path

from custom_components.house_rules.compiler.automations import CompiledAutomations
from custom_components.house_rules.compiler.effects.analysis_home import AnalysisHome
from custom_components.house_rules.loaders.folder.folder_configuration import (
    load_folder,
)
from custom_components.house_rules.worker.garbage_collection import collect_seldom


def measure(folder: Path) -> tuple[int, int, float]:
    """Return the counts that `check` reports, and the CPU seconds of compiling."""
    configuration = load_folder(folder)
    start = time.process_time()
    rules = CompiledAutomations(AnalysisHome(configuration)).rules
    seconds = time.process_time() - start
    left_out = sum(bool(each.automation) for each in configuration.unloaded)
    return sum(not rule.gaps for rule in rules), len(rules) + left_out, seconds


def show(name: str, modelled: float, automations: float, seconds: float) -> None:
    """Print one line of results."""
    print(
        f"{name}: {modelled} of {automations} fully modelled "
        f"({modelled / (automations or 1):.1%}), compiled in {seconds:.1f} s"
    )


def main() -> None:
    """Measure each home in a folder."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("homes", type=Path, help="a folder of configuration folders")
    parser.add_argument("--total", action="store_true", help="show only the total")
    arguments = parser.parse_args()
    collect_seldom()
    results = []
    for path in sorted(arguments.homes.glob("*/configuration.yaml")):
        results.append(measure(path.parent))
        if not arguments.total:
            show(path.parent.name, *results[-1])
    show(f"All {len(results)}", *map(sum, zip(*results, strict=True)))


if __name__ == "__main__":
    main()
