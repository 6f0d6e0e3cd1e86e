"""Time the analysis that follows an edit of one automation, against a full one."""

import argparse
import gc
import statistics
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

from custom_components.house_rules.check.configuration_checker import (
    ConfigurationChecker,
    check,
)
from custom_components.house_rules.compiler.policies.policy_config import parse_policies
from custom_components.house_rules.loaders.folder.folder_configuration import (
    load_folder,
)
from custom_components.house_rules.model.configuration import Automation
from custom_components.house_rules.model.yaml_nodes import replace_leaves
from custom_components.house_rules.worker.garbage_collection import collect_seldom
from tests.analysis.campus.convert import Converter
from tests.analysis.campus.generate import RULES_PER_ROOM, large_campus

from .conflict_scale import timed

#: Every so many edits, and after the last, the report is compared with a full run's.
COMPARED_EVERY = 5
_OPPOSITES = {"turn_on": "turn_off", "turn_off": "turn_on"}


def edited(automation: Automation) -> Automation:
    """Return an automation with a new alias, that switches things the other way."""

    def opposite(leaf: Any) -> Any:
        domain, _, name = str(leaf).partition(".")
        return f"{domain}.{_OPPOSITES[name]}" if name in _OPPOSITES else leaf

    config = replace_leaves(automation.config, opposite)
    config["alias"] = f"{config.get('alias')}, edited"
    return replace(automation, config=config)


def measure(folder: Path, edits: int) -> None:
    """Edit one automation after another. The folder is read anew for each."""
    checker, home = ConfigurationChecker("sat"), load_folder(folder)
    policies = parse_policies(home.house_rules, home.inventory).policies
    _, first = timed(partial(checker.check, home, policies))
    order = Random(1).sample(range(len(home.automations)), edits)
    again, full = [], []
    for count in range(1, edits + 1):
        home = load_folder(folder)
        automations = enumerate(home.automations)
        changed = (edited(a) if n in order[:count] else a for n, a in automations)
        home = replace(home, automations=tuple(changed))
        gc.collect()
        report, seconds = timed(partial(checker.check, home, policies))
        again.append(seconds)
        if (edits - count) % COMPARED_EVERY == 0:
            afresh, seconds = timed(partial(check, home, policies, solver="sat"))
            full.append(seconds)
            if report != afresh:
                raise SystemExit(f"After edit {count}, a full run reports otherwise")
    whole = statistics.median(full)
    shares = (
        f"{name} {seconds:.3f} s ({seconds / whole:.1%})"
        for name, seconds in (
            ("median", statistics.median(again)),
            ("mean", statistics.mean(again)),
            ("worst", max(again)),
        )
    )
    print(
        f"{len(home.automations)} automations: a full run {whole:.2f} s, the first "
        f"with a memo {first:.2f} s; after each of {edits} edits: {', '.join(shares)}"
    )


def main() -> None:
    """Measure a generated campus, or a real home."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edits", type=int, default=20)
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--campus", type=int, metavar="AUTOMATIONS")
    what.add_argument("--home", type=Path, help="a configuration folder")
    arguments = parser.parse_args()
    collect_seldom()  # As in the command and in the child process.
    with TemporaryDirectory() as folder:
        if arguments.campus:
            campus = large_campus(arguments.campus // RULES_PER_ROOM)
            Converter(campus).write(Path(folder))
        measure(arguments.home or Path(folder), arguments.edits)


if __name__ == "__main__":
    main()
