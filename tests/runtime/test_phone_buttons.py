"""Acknowledge and Snooze on a phone that is registered with the real `mobile_app`."""

import json

import pytest
from aiohttp import web
from homeassistant.setup import async_setup_component

from .test_recipients import OPEN, Building

PHONE = "mobile_app_pixel"


class App:
    """The companion app of a user who is no admin, and the server that pushes to it."""

    def __init__(self, home):
        self.home, self.pushes = home, []

    async def receive(self, request):
        self.pushes.append(await request.json())
        return web.json_response({}, status=201)

    async def register(self, client, push_url):
        self.client = client
        response = await client.post(
            "/api/mobile_app/registrations",
            json={
                **dict.fromkeys(("app_id", "app_name", "app_version", "model"), "1"),
                **dict.fromkeys(("manufacturer", "os_name", "os_version"), "1"),
                "device_id": "pixel",
                "device_name": "Pixel",
                "supports_encryption": False,
                "app_data": {"push_token": "token", "push_url": push_url},
            },
        )
        self.webhook = f"/api/webhook/{(await response.json())['webhook_id']}"
        await self.home.hass.async_block_till_done(wait_background_tasks=True)
        assert self.home.hass.services.has_service("notify", PHONE)

    async def latest(self):
        await self.home.hass.async_block_till_done(wait_background_tasks=True)
        return self.pushes[-1]

    async def press(self, push, title):
        (button,) = (b for b in push["data"]["actions"] if b["title"] == title)
        await self.send(button["action"])

    async def send(self, action):
        event = {"event_type": "mobile_app_notification_action"}
        data = event | {"event_data": {"action": action}}
        await self.client.post(self.webhook, json={"type": "fire_event", "data": data})
        await self.home.wait(0)


@pytest.fixture
async def app(home, hass_client, aiohttp_server, caplog):
    caplog.set_level("WARNING", "aiohttp.access")  # It fails on a frozen clock.
    hass, app = home.hass, App(home)
    assert await async_setup_component(hass, "mobile_app", {})
    await hass.async_block_till_done(wait_background_tasks=True)
    server = web.Application()
    server.router.add_post("/push", app.receive)
    server = await aiohttp_server(server, host="127.0.0.1")
    await hass.auth.async_create_user("Owner")
    app.user = await hass.auth.async_create_user("Dee", group_ids=["system-users"])
    token = await hass.auth.async_create_refresh_token(app.user, "http://localhost/")
    client = await hass_client(hass.auth.async_create_access_token(token))
    await app.register(client, str(server.make_url("/push")))
    return app


def silences(home):
    """Return how the open violations are silenced, by room."""
    return {
        each["message"].partition(":")[0]: (
            "acknowledged" if each["acknowledged"] else each["snoozed_until"]
        )
        for each in home.sensor("open").attributes["violations"]
    }


@pytest.mark.parametrize("target", [PHONE, "notify.pixel", [PHONE, "pixel"]])
async def test_acknowledge_is_for_its_own_message_and_says_who(home, app, target):
    building = Building(home)
    await building.set("on", "Office", "Attic")
    await building.start(notify=target)
    push = await app.latest()
    assert push["data"]["url"] == push["data"]["clickAction"] == "/house_rules/now"
    await building.set("on", "Hall")
    await app.latest()
    await home.wait(5)
    await home.restart(crash=True)
    for title in ("Acknowledge", "Acknowledge", "Snooze"):
        await app.press(push, title)
    assert silences(home) == {
        "Office": "acknowledged",
        "Attic": "acknowledged",
        "Hall": None,
    }
    episodes = (await home.act("episodes"))["episodes"]
    answers = [
        (a["kind"], a["by"], a["user_id"]) for e in episodes for a in e["answers"]
    ]
    assert answers == [("acknowledge", "Dee", app.user.id)] * 2
    assert len(app.pushes) == 2


@pytest.mark.parametrize("title", ["Acknowledge", "Snooze"])
@pytest.mark.parametrize("pressed", ["during", "between", "after"])
async def test_no_button_acts_on_a_later_episode(home, app, title, pressed):
    building = Building(home)
    await building.start(notify=PHONE)
    for state, moment in (("on", "during"), ("off", "between"), ("on", "after")):
        await building.set(state, "Office")
        await app.latest()
        if moment == pressed:
            await app.press(app.pushes[0], title)
    assert silences(home) == {"Office": None}
    assert ["actions" in push["data"] for push in app.pushes] == [True, False, True]


@pytest.mark.parametrize("down", [60, 1500])
async def test_a_snooze_outlasts_a_restart_and_then_tells_again(home, app, down):
    building = Building(home)
    await building.start(notify=PHONE, snooze_for="20 minutes")
    await building.set("on", "Office")
    await app.press(await app.latest(), "Snooze")
    assert silences(home)["Office"].startswith("2026-03-04T12:20")
    await home.restart(down=down, connect=0)
    await app.latest()
    assert len(app.pushes) == 1 + (down > 1200)
    await building.minutes(20, step=5)
    assert (await app.latest())["message"].endswith("Office: Window is open")
    assert (len(app.pushes), silences(home)) == (2, {"Office": None})


async def test_a_reminder_replaces_the_last_and_the_first_button_still_works(home, app):
    building = Building(home)
    await building.start(notify=PHONE, reminders="10 minutes")
    await building.set("on", "Office")
    for _ in range(2):
        await app.latest()
        await building.minutes(10, step=5)
    await app.latest()
    first, *reminders = (push["data"].get("tag") for push in app.pushes)
    assert (first, len(reminders), len({*reminders} - {None})) == (None, 2, 1)
    for action in (None, "", "HOUSE_RULES_ACKNOWLEDGE", "HOUSE_RULES_SNOOZE 0", ["x"]):
        await app.send(action)
    assert silences(home) == {"Office": None}
    await app.press(app.pushes[0], "Acknowledge")
    assert silences(home) == {"Office": "acknowledged"}


async def test_sixty_rooms_of_five_policies_are_one_push_with_one_button(home, app):
    rooms = [f"Room {number}" for number in range(60)]
    building = Building(home, rooms)
    await building.set("on", *rooms)
    await building.start(*(OPEN | {"id": name} for name in "abcde"), notify=PHONE)
    push = await app.latest()
    assert (len(app.pushes), len(json.dumps(push)) < 4096) == (1, True)
    await app.press(push, "Acknowledge")
    assert {home.sensor(name).attributes["unanswered"] for name in "abcde"} == {0}
