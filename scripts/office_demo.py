"""Plays a scene in real Home Assistant: two sensible automations, one broken policy."""

import argparse
import asyncio
import signal
import sys
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import groupby
from pathlib import Path

import yaml
from homeassistant.const import __version__

from .real_hass import Instance, Unmet, expect, running

OFFICE = Path(__file__).parents[1] / "examples" / "office"
POLICY = "window_vs_cooling"
PROBLEM = f"binary_sensor.house_rules_{POLICY}"
VIOLATIONS = "sensor.house_rules_violations"
WINDOW_DESK = "input_boolean.window_desk_occupied"
DOOR_DESK = "input_boolean.door_desk_occupied"
SUNSHINE = "input_boolean.sunshine"


class Scene:
    """What the two people do, and what Home Assistant must show each time."""

    def __init__(self, instance: Instance, pause: float) -> None:
        self._client = instance.client
        self._automations = instance.folder / "automations.yaml"
        self._pause = pause

    async def play(self) -> None:
        """Play the scene."""
        joint = partial(self._conflict_reported, "joint_violation")
        print("\nThe office is empty.")
        await expect("a repair warns of the conflict", joint)
        await expect("no violation is reported", self._all_clear)

        await self._act("Someone sits down by the window, which opens.", WINDOW_DESK)
        await self._act("Someone sits down by the door. Cooling starts.", DOOR_DESK)
        await self._expect_violation()

        await self._act("The first person leaves. The window closes.", WINDOW_DESK)
        await expect("the repair and the notification go", self._all_clear)

        await self._act("They come back.", WINDOW_DESK)
        await self._expect_violation()
        await expect("the sensor's history shows both times", self._recorded)

        await self._act("The sun comes out. The blind goes down, up, down...", SUNSHINE)
        fight = partial(self._conflict_reported, "fight")
        await expect("a repair names the two that fight", fight)
        await self._act("The sun goes in.", SUNSHINE)

        await self._act("The person by the door leaves. Cooling stops.", DOOR_DESK)
        await self._add_guards()
        await expect("the conflict's repair goes", self._conflict_gone)
        await self._act("They come back, but the window is open.", DOOR_DESK)
        await expect("the guard holds the cooling back", self._held_back)
        await expect("no violation is reported", self._all_clear)

    async def _add_guards(self) -> None:
        print("Both automations get the guard house_rules.allows.")
        automations = yaml.safe_load(self._automations.read_text())
        for each in automations:
            if each["id"] in ("fresh_air", "cooling"):
                guard = {
                    "condition": "house_rules.allows",
                    "options": each["actions"][0],
                }
                each["actions"].insert(0, guard)
        self._automations.write_text(yaml.safe_dump(automations, sort_keys=False))
        await self._client.call("automation.reload")

    async def _act(self, story: str, desk: str) -> None:
        await asyncio.sleep(self._pause)
        print(story)
        await self._client.call("input_boolean.toggle", desk)

    async def _expect_violation(self) -> None:
        await expect(f"{PROBLEM} is on", self._sensor_on)
        await expect("a repair names the violation", self._violation_reported)
        await expect("so does a notification", self._notified)
        await expect("it blames both automations", self._blamed)

    async def _conflict_reported(self, kind: str) -> bool:
        repairs = await self._client.repairs()
        return any(each.startswith(f"conflict_{kind}_") for each in repairs)

    async def _conflict_gone(self) -> bool:
        return not await self._conflict_reported("joint_violation")

    async def _blamed(self) -> bool:
        shown = str(await self._client.notifications())
        return "Fresh air for the window" in shown and "Cooling for the door" in shown

    async def _held_back(self) -> bool:
        runs = await self._client.ask(
            "trace/list", domain="automation", item_id="cooling"
        )
        states = await self._client.states()
        stopped = runs[-1]["script_execution"] == "aborted"
        return stopped and states["climate.air_conditioner"] == "off"

    async def _violation_reported(self) -> bool:
        return f"violation_{POLICY}" in await self._client.repairs()

    async def _notified(self) -> bool:
        return f"house_rules_{POLICY}" in await self._client.notifications()

    async def _sensor_on(self) -> bool:
        return (await self._client.states()).get(PROBLEM) == "on"

    async def _all_clear(self) -> bool:
        sensor_off = (await self._client.states()).get(PROBLEM) == "off"
        announced = await self._violation_reported() or await self._notified()
        return sensor_off and not announced

    async def _recorded(self) -> bool:
        history = await self._client.ask(
            "history/history_during_period",
            start_time=(datetime.now(UTC) - timedelta(hours=1)).isoformat(),
            entity_ids=[VIOLATIONS],
        )
        counts = [
            n for n, _ in groupby(row["s"] for row in history.get(VIOLATIONS, ()))
        ]
        return counts[-4:] == ["0", "1", "0", "1"]


async def demo(*, check: bool) -> int:
    """Run the demo and return the exit status."""
    if task := asyncio.current_task():
        for stop in (signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(stop, task.cancel)
    print(f"Starting Home Assistant {__version__}...")
    async with running(OFFICE) as instance:
        if not check:
            print(f"\nOpen {instance.url}/config/repairs")
            print(
                f"and log in as {instance.user} with the password {instance.password}"
            )
        try:
            await Scene(instance, pause=0.5 if check else 8).play()
        except Unmet as unmet:
            log = instance.log.read_text().splitlines()
            print(*(line for line in log if " INFO " not in line), sep="\n")
            print(f"FAILED: {unmet}")
            return 1
        if errors := instance.complaints():
            print("FAILED: Home Assistant complained", *errors, sep="\n")
            return 1
        if not check:
            print(f"\nThe history is at {instance.url}/history?entity_id={VIOLATIONS}")
            print("The desks are yours to switch. Ctrl-C stops and removes everything.")
            with suppress(asyncio.CancelledError):
                await instance.process.wait()
    return 0


def main() -> int:
    """Read the command line and run the demo."""
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    parser.add_argument(
        "--check", action="store_true", help="play it unattended, then exit 0 or 1"
    )
    parser.add_argument(
        "--newest", action="store_true", help="use Home Assistant's newest release"
    )
    try:
        return asyncio.run(demo(check=parser.parse_args().check))
    except KeyboardInterrupt, asyncio.CancelledError:
        return 130


if __name__ == "__main__":
    sys.exit(main())
