"""Timers, windows and timestamps outlast restarts, crashes and dropouts."""

from datetime import datetime
from itertools import groupby
from random import Random
from time import time

import pytest

DOOR = "binary_sensor.door"
HOUR, DAY = 3600, 86_400
DOORS = {"d": {"device_class": "door"}}


def for_long(seconds):
    """Return ways to say that no door may stay open for some time."""
    span = f"timedelta(seconds={seconds})"
    return {
        "for": {"never": "d.state == 'on'", "for": seconds},
        "held": {"never": {"held": "d.state == 'on'", "for": seconds}},
        "was": {"always": {"was": "d.state == 'off'", "within": seconds}},
        **{
            stamp: {"never": f"d.state == 'on' and now() - d.{stamp} > {span}"}
            for stamp in ("last_changed", "last_updated", "last_reported")
        },
    }


JUST_MOVED = {"never": "now() - d.last_changed < timedelta(minutes=2)"}


async def start(home, state="on", **policies):
    home.add(DOOR, state, device_class="door")
    listed = [{"id": key, "forall": DOORS} | each for key, each in policies.items()]
    await home.start_with(policies=listed)


@pytest.mark.parametrize("form", for_long(DAY))
@pytest.mark.parametrize("crash", [False, True])
async def test_a_day_passes_despite_restarts(home, form, crash):
    began = time()
    await start(home, long=for_long(DAY)[form])
    for _ in range(2):
        await home.pass_time(10 * HOUR)
        await home.restart(down=17 * 60, crash=crash)
    await home.wait(began + DAY - time() - 5)
    assert home.story == []
    # A silence counts only while Home Assistant was there to listen.
    await home.wait(10 + (2 * 17 * 60 if form == "last_reported" else 0))
    assert home.story == ["started"]


@pytest.mark.parametrize("form", for_long(DAY))
async def test_a_change_while_it_was_down_counts(home, form):
    await start(home, long=for_long(DAY)[form])
    await home.wait(23 * HOUR)
    await home.restart(changed={DOOR: "off"})
    await home.set(DOOR, "on")
    await home.wait(23 * HOUR)
    assert home.story == []


@pytest.mark.parametrize("form", ["was", "last_reported"])
async def test_what_nobody_was_there_to_see_is_not_called_missing(home, form):
    await start(home, long=for_long(HOUR)[form])
    await home.wait(600)
    await home.restart(down=2 * HOUR)
    await home.pass_time(600)
    assert home.story == []
    await home.wait(HOUR)
    assert home.story == ["started"]


@pytest.mark.parametrize("crash", [False, True])
async def test_a_restart_or_a_dropout_is_no_change(home, crash):
    home.add(DOOR, "off", device_class="door")
    await home.wait(HOUR)
    await start(home, "off", moved=JUST_MOVED)
    await home.pass_time(100)
    await home.restart(crash=crash)
    await home.drop_out(DOOR, seconds=300)
    await home.pass_time(200)
    assert home.story == []
    await home.set(DOOR, "on")
    assert home.story == ["started"]


async def test_nor_is_it_for_a_policy_that_comes_with_the_restart(home):
    await start(home, "off")
    home.write(
        str({"house_rules": {"policies": {"id": "p", "forall": DOORS} | JUST_MOVED}})
    )
    await home.restart()
    await home.pass_time(20)
    assert (home.story, home.sensor("p").state) == ([], "off")
    await home.set(DOOR, "on")
    assert home.story == ["started"]


async def test_an_entity_with_no_unique_id_is_waited_for(home):
    home.put(DOOR, "on", device_class="door")
    policies = [{"id": k, "forall": DOORS} | v for k, v in for_long(HOUR).items()]
    await home.start_with(
        policies=[
            *policies[:4],
            {"id": "open", "forall": DOORS, "never": "d.state == 'on'"},
        ]
    )
    await home.wait(1800)
    await home.reboot(lambda: home.hass.states.async_remove(DOOR))
    await home.wait(30)
    await home.set(DOOR, "on", device_class="door")
    await home.wait(1780)
    assert home.story == ["started"] * 5


async def test_a_bridge_that_blinks_makes_no_report(home):
    await start(home, silent=for_long(DAY)["last_reported"])
    await home.pass_time(20 * HOUR)
    await home.drop_out(DOOR, seconds=5)
    await home.pass_time(5 * HOUR)
    assert home.story == ["started"]


async def test_what_was_stored_gives_way_to_a_later_change(home):
    policy = {"id": "long", "forall": DOORS} | for_long(HOUR)["last_changed"]
    await start(home, long=policy)
    home.write(str({"house_rules": {"policies": policy | {"sevrity": "info"}}}))
    await home.restart()
    await home.set(DOOR, "off")
    await home.wait(DAY)
    await home.set(DOOR, "on")
    await home.reload(str({"house_rules": {"policies": policy}}))
    assert (home.story, home.sensor("long").state) == ([], "off")


@pytest.mark.parametrize("form", ["for", "held", "last_changed"])
async def test_a_start_with_the_clock_behind_loses_no_time(home, form, monkeypatch):
    await start(home, long=for_long(DAY)[form])
    await home.pass_time(23 * HOUR)
    await home.restart(down=-30 * DAY)
    steady = home.hass.loop.time
    home.freezer.tick(30 * DAY)
    monkeypatch.setattr(home.hass.loop, "time", lambda: steady() - 30 * DAY)
    await home.set(DOOR, "on", rssi=1)
    await home.pass_time(HOUR - 100)
    assert home.story == []
    await home.pass_time(200)
    assert home.story == ["started"]


async def test_the_total_survives_a_crash(home):
    await start(home, "off", open={"never": "d.state == 'on'"})
    for state in ("on", "off") * 3:
        await home.set(DOOR, state)
        await home.wait(5)
    await home.restart(crash=True)
    assert home.sensor("violations_total").state == "3"


async def test_a_restless_neighbour_does_not_get_an_episode_repeated(home):
    home.add("binary_sensor.flap", "off", device_class="door")
    await start(home, "off", open={"never": "d.state == 'on'"})
    for state in ("on", "off") * 40:
        await home.set("binary_sensor.flap", state)
        await home.wait(3)
    await home.set(DOOR, "on")
    await home.wait(3)
    await home.restart(crash=True)
    assert [e["binding"]["d"] for e in home.events].count(DOOR) == 1


STEP, STEPS, LONG = 1000, 12, 1500


@pytest.mark.parametrize("seed", range(8))
async def test_random_restarts_crashes_and_dropouts_change_no_episode(home, seed):
    """Doors change on the step, and each disturbance falls between two changes."""
    random, doors = Random(seed), [f"binary_sensor.door_{n}" for n in range(3)]
    for door in doors:
        home.add(door, "off", device_class="door")
    await home.wait(HOUR)
    forms = for_long(LONG) | {"moved": JUST_MOVED, "open": {"never": "d.state == 'on'"}}
    del forms[
        "last_reported"
    ]  # A device that is back from a long dropout has reported.
    await home.start_with(
        policies=[{"id": k, "forall": DOORS} | forms[k] for k in forms]
    )
    await home.pass_time(HOUR)

    origin, streams = time(), {door: ["off"] for door in doors}
    for step in range(STEPS):
        for door, stream in streams.items():
            flips = random.random() < 0.35
            stream.append(
                {"on": "off", "off": "on"}[stream[-1]] if flips else stream[-1]
            )
            home.put(door, stream[-1]) if flips else None
        await home.pass_time(160)
        match random.randrange(4):
            case 0:
                await home.drop_out(
                    *random.sample(doors, 2), seconds=random.randint(1, 300)
                )
            case 1 | 2 as kind:
                away = {
                    "down": random.randint(1, 150),
                    "connect": random.randint(0, 150),
                }
                await home.restart(crash=kind == 2, **away)
        await home.pass_time(origin + (step + 1) * STEP - time())

    expected = []
    for door, stream in streams.items():
        at = -STEP
        for state, run in groupby(stream):
            began, at = at, at + STEP * len([*run])
            lasting = {"moved": (began, began + 120)} if began >= 0 else {}
            if state == "on":
                lasting |= dict.fromkeys(
                    for_long(LONG).keys() & forms, (began + LONG, at)
                )
                lasting["open"] = began, at
            for policy, (first, last) in lasting.items():
                expected += [(policy, door, "started", first)] * (first < last)
                expected += [(policy, door, "restored", last)] * (
                    first < last < STEP * STEPS
                )
    found = [
        (
            event["policy"],
            event["binding"]["d"],
            event.get("reason", "started"),
            round(
                datetime.fromisoformat(event.get("end", event["start"])).timestamp()
                - origin
            ),
        )
        for event in home.events
    ]
    assert sorted(found) == sorted(expected)
