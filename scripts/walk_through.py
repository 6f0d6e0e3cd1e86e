"""A new user's first hour, from adding House Rules to removing it, and what remains."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from homeassistant.const import __version__

from .office_demo import DOOR_DESK, OFFICE, POLICY, PROBLEM, WINDOW_DESK
from .real_hass import Instance, Unmet, expect, installed
from .real_hass.instance import INTEGRATION, Installation

DOMAIN = "house_rules"
STARTERS = sorted(path.stem for path in (INTEGRATION / "starters").glob("*.yaml"))
#: The office with no policy, and the block that its owner will add.
PLAIN, _, POLICIES = (OFFICE / "configuration.yaml").read_text().partition(f"{DOMAIN}:")
BLOCK = f"{DOMAIN}:{POLICIES}"
VIOLATION = f"violation_{POLICY}"
#: The user's own files, which automations may depend on.
THEIRS = (f"custom_components/{DOMAIN}", f"blueprints/automation/{DOMAIN}")


def check(claim: str, holds: object, found: object = "") -> None:
    """Say that something is so already, or raise `Unmet` with what was found."""
    if not holds:
        raise Unmet(f"{claim} {found}")
    print(f"  ok: {claim}")


class User:
    """Does what the dialogs do."""

    def __init__(self, instance: Instance) -> None:
        self._instance = instance
        self._client = instance.client

    async def add(self) -> None:
        """Add the integration, with a starter and the blueprints."""
        print("Add the integration.")
        answers = {"starters": ["frost"], "blueprints": True}
        await self._fill_in("flow", DOMAIN, answers)
        await self._expect_state("binary_sensor.house_rules_frost", "off")
        await self._expect_state("sensor.house_rules_conflicts", "0")
        check("it has a panel", "house_rules" in await self._client.ask("get_panels"))

    async def try_every_starter(self) -> None:
        """Switch them all on in the options, and all but one off again."""
        print("Switch on every starter.")
        await self._fill_in("options/flow", await self._entry(), {"starters": STARTERS})
        # The office has no window sensor, so this one has nothing to check.
        unchecked = "binary_sensor.house_rules_window_vs_climate"
        await self._expect_state(unchecked, "unknown")
        await self._client.call("house_rules.analyze")
        await self._fill_in(
            "options/flow", await self._entry(), {"starters": ["frost"]}
        )
        await self._expect_state(unchecked, None)

    async def write_a_policy(self) -> None:
        """Get it wrong at first."""
        print("Write a policy with a mistake.")
        await self._write(BLOCK.replace("never:", "nevr:"))
        said = str(await self._expect_repair("mistake_"))
        check("it says where", "configuration.yaml, line" in said, said)
        check("it suggests a cure", "Did you mean 'never'?" in said, said)
        print("Correct it.")
        await self._write(BLOCK)
        await self._expect_no_repair("mistake_")
        await self._expect_state(PROBLEM, "off")

    async def follow_the_conflict(self) -> None:
        """Open its repair, see it in the sandbox, and ignore it."""
        print("Follow the conflict's repair.")
        issue_id = (await self._expect_repair("conflict_joint_violation"))["issue_id"]
        flow = await self._choose(issue_id, "sandbox")

        async def outcome() -> Any:
            step = await self._client.request("GET", flow)
            return step["type"] == "abort" and step["reason"] == "tried"

        await expect("the sandbox has an outcome", outcome)
        [finding] = (await self._respond("analyze"))["findings"]
        check("it is confirmed", finding["certainty"] == "confirmed", finding)
        await self._choose(issue_id, "ignore")
        await self._expect_state("sensor.house_rules_conflicts", "0")

    async def break_the_rule(self) -> None:
        """Open the window and cool the room, then ask about it."""
        print("Break the rule.")
        for desk in (WINDOW_DESK, DOOR_DESK):
            await self._client.call("input_boolean.turn_on", desk)
        await self._expect_state(PROBLEM, "on")
        await self._expect_repair(VIOLATION)
        await expect("there is a notification", self._client.notifications)

        async def replayed() -> Any:
            return (await self._respond("replay", policy=POLICY))["episodes"]

        await expect("a replay of the history finds it", replayed)
        path = f"diagnostics/config_entry/{await self._entry()}"
        diagnostics = await self._client.request("GET", path)
        check("there are diagnostics", diagnostics["data"]["running"])

    async def find_it_as_it_was(self) -> None:
        """Look around after a restart."""
        await self._expect_state(PROBLEM, "on")
        await self._expect_repair(VIOLATION)
        await self._expect_state("sensor.house_rules_violations_total", "1")
        await self._expect_state("sensor.house_rules_conflicts", "0")
        conflict = await self._expect_repair("conflict_joint_violation")
        check("it is still ignored", conflict["ignored"])

    async def remove(self) -> None:
        """Remove the integration, with the rule still broken."""
        print("Remove the integration.")
        client = self._client
        await client.request(
            "DELETE", f"config/config_entries/entry/{await self._entry()}"
        )
        write(self._instance.folder, "")
        for what, found in {
            "repair": await client.repairs(),
            "notification": await client.notifications(),
            "entity": [each for each in await client.states() if DOMAIN in each],
            "panel": {"house_rules"} & {*await client.ask("get_panels")},
            "process": children_of(self._instance.process.pid),
        }.items():
            check(f"no {what} is left", not found, found)

    async def _entry(self) -> str:
        [entry] = await self._client.ask("config_entries/get", domain=DOMAIN)
        return str(entry["entry_id"])

    async def _fill_in(self, kind: str, handler: str, answers: dict[str, Any]) -> None:
        path, request = f"config/config_entries/{kind}", self._client.request
        form = await request("POST", path, handler=handler)
        end = await request("POST", f"{path}/{form['flow_id']}", **answers)
        check("the dialog is accepted", end["type"] == "create_entry", end)

    async def _choose(self, issue_id: str, option: str) -> str:
        """Choose from the menu of a repair, and return the path of its flow."""
        path, request = "repairs/issues/fix", self._client.request
        menu = await request("POST", path, handler=DOMAIN, issue_id=issue_id)
        await request("POST", flow := f"{path}/{menu['flow_id']}", next_step_id=option)
        return flow

    async def _write(self, block: str) -> None:
        write(self._instance.folder, block)
        await self._client.call("house_rules.reload")

    async def _respond(self, action: str, **data: Any) -> Any:
        call = {"domain": DOMAIN, "service": action, "service_data": data}
        result = await self._client.ask("call_service", **call, return_response=True)
        return result["response"]

    async def _expect_state(self, entity_id: str, state: str | None) -> None:
        async def has_it() -> bool:
            return (await self._client.states()).get(entity_id) == state

        await expect(f"{entity_id} is {state or 'gone'}", has_it)

    async def _repair(self, prefix: str) -> Any:
        repairs = (await self._client.repairs()).items()
        return next((each for key, each in repairs if key.startswith(prefix)), None)

    async def _expect_repair(self, prefix: str) -> Any:
        return await expect(f"there is a repair {prefix}", lambda: self._repair(prefix))

    async def _expect_no_repair(self, prefix: str) -> None:
        async def is_gone() -> bool:
            return await self._repair(prefix) is None

        await expect(f"the repair {prefix} goes", is_gone)


def write(folder: Path, block: str) -> None:
    """Make a block the end of configuration.yaml."""
    (folder / "configuration.yaml").write_text(PLAIN + block)


def children_of(pid: int) -> list[str]:
    """Return the ids of a process's children, where Linux tells them."""
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [child for each in lists for child in each.read_text().split()]


def remains(folder: Path) -> list[str]:
    """Return the files and folders of House Rules, and any mention of its repairs."""
    named = (str(path.relative_to(folder)) for path in folder.rglob(f"*{DOMAIN}*"))
    stores = ("core.config_entries", "repairs.issue_registry")
    return [
        *(path for path in named if not path.startswith(THEIRS)),
        *(key for key in stores if DOMAIN in (folder / ".storage" / key).read_text()),
    ]


@asynccontextmanager
async def visit(installation: Installation) -> AsyncIterator[User]:
    """Start Home Assistant, and read its log once it has stopped."""
    print(f"Start Home Assistant {__version__}.")
    async with installation.running() as instance:
        try:
            yield User(instance)
        except Exception:
            print(*instance.complaints(), sep="\n")
            raise
    complaints = instance.complaints()
    check("the log has no warnings", not complaints, "\n".join(["", *complaints]))


async def walk_through() -> None:
    """Do it all, or raise `Unmet`."""
    with installed(OFFICE) as installation:
        write(installation.folder, "")
        devices = installation.folder / "devices.yaml"  # Cooling survives a restart.
        devices.write_text(devices.read_text().replace('initial_hvac_mode: "off"', ""))
        async with visit(installation) as user:
            await user.add()
            await user.try_every_starter()
            await user.write_a_policy()
            await user.follow_the_conflict()
            await user.break_the_rule()
        async with visit(installation) as user:
            await user.find_it_as_it_was()
            await user.remove()
        left = remains(installation.folder)
        check("no file is left", not left, left)


if __name__ == "__main__":
    try:
        asyncio.run(walk_through())
    except Unmet as unmet:
        sys.exit(f"FAILED: {unmet}")
