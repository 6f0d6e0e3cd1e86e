"""Reads the scenarios, runs them, and gives the JSON report of `test`."""

import argparse
import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from ...analysis.report.wording import spelt
from ...compiler.policies.policy_config import PolicyConfig
from ...logic.policy import Location
from ...model.configuration import Configuration
from ...model.errors import ConfigError
from ...model.redaction import Redactor
from ...sandbox.sandbox_process import Sandbox
from ...scenarios.runner import Result, Runner
from ...scenarios.scenario import Failure
from ...scenarios.suite import Scenario, Suite
from ..arguments import Json
from ..error_output import CommandAborted, print_errors, reporting_errors
from ..progress import in_progress
from ..read_policies import read_policy_config, zone_of
from .pass_cache import PassCache


def session(home: Configuration, arguments: argparse.Namespace) -> Json:
    """Return the report, or print the errors in the scenarios and abort."""
    cache = PassCache(Path(home.folder), arguments.cache)
    policy_config = read_policy_config(home)
    policies = [policy.id for policy in policy_config.policies]
    suite = Suite(arguments.scenarios, home, zone_of(home), policies)
    secrets = {**home.secrets, **suite.secrets}
    # A secret such as 0042 may be printed as the number 42, so redact that too.
    redactor = Redactor({spelt(text): name for text, name in secrets.items()} | secrets)
    here = str(Path.cwd())
    if suite.mistakes:
        print_errors("error", suite.mistakes, redactor, here)
        raise CommandAborted
    left_out = [
        ConfigError(gap.cause.rstrip("."), at=gap.location)
        for gap in home.unloaded
        if gap.automation
    ]
    print_errors("warning", [*left_out, *suite.doubts()], redactor, here)
    only = (arguments.only or "").casefold()
    if not (chosen := [s for s in suite.scenarios if only in s.name.casefold()]):
        raise ConfigError(f"No scenario has '{arguments.only}' in its name")

    try:
        with reporting_errors(redactor):
            results = asyncio.run(_run(home, policy_config, chosen, cache, arguments))
    finally:
        print_errors("warning", filter(None, [cache.save()]), redactor, here)
    scenarios = [_scenario(result, redactor) for result in results]
    counts = Counter(scenario["status"] for scenario in scenarios)
    return {
        "version": 1,
        "seed": arguments.seed,
        "scenarios": scenarios,
        "summary": {key: counts[key] for key in ("passed", "failed", "skipped")},
    }


async def _run(
    home: Configuration,
    policy_config: PolicyConfig,
    scenarios: Sequence[Scenario],
    cache: PassCache,
    arguments: argparse.Namespace,
) -> list[Result]:
    results: list[Result] = []
    sizes = [1 + sum(r.cases for r in scenario.relations) for scenario in scenarios]
    async with Sandbox() as sandbox:
        runner = Runner(sandbox, home, policy_config, arguments.seed)
        with in_progress("Testing") as show:

            def played(cases: int) -> None:
                done = sum(sizes[: len(results)]) + min(cases, sizes[len(results)])
                show(done / sum(sizes))

            for scenario in scenarios:
                earlier = cache.get(scenario) if arguments.changed else None
                results.append(await runner.run(scenario, earlier, played))
                cache.put(scenario, results[-1].passed)
    return results


def _scenario(result: Result, redactor: Redactor) -> Json:
    status = "failed" if result.failures else "passed" if result.cases else "skipped"
    return {
        "name": redactor.text(result.scenario.name),
        "location": _place(result.scenario.location),
        "status": status,
        "cases": result.cases,
        "seconds": round(result.seconds, 3),
        "failures": [_failure(failure, redactor) for failure in result.failures],
        "notes": [*map(redactor.text, result.notes)],
    }


def _failure(failure: Failure, redactor: Redactor) -> Json:
    details = redactor.report({**failure.details})
    for case in details.get("pair", ()):
        case["values"] = redactor.report({"data": case["values"]})["data"]
    return {
        "kind": failure.kind,
        "message": redactor.text(failure.message),
        "location": _place(failure.location),
        **details,
        "timeline": [
            asdict(entry) | {"text": redactor.text(entry.text)}
            for entry in failure.story
        ],
    }


def _place(location: Location | None) -> Json | None:
    """Return a location relative to the working directory."""
    return asdict(location.relative_to(str(Path.cwd()))) if location else None
