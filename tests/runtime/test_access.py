"""What admins, chosen users and all other users may see and do."""

import json

import pytest
from homeassistant.components import frontend
from homeassistant.components.websocket_api import DOMAIN as WEBSOCKET
from homeassistant.helpers.dispatcher import async_dispatcher_send
from homeassistant.setup import async_setup_component
from pytest_homeassistant_custom_component.common import MockUser

from custom_components.house_rules.api import COMMANDS
from custom_components.house_rules.const import EVENT_CONFLICT, EVENT_VIOLATION
from custom_components.house_rules.panel import URL_PATH
from custom_components.house_rules.runtime import signals
from custom_components.house_rules.runtime.responses.reporter import EVENT_RESPONSE

from .conftest import WINDOW_POLICY
from .test_panel import Panel, Refused

POLICY = "window_vs_cooling"
WINDOW = "binary_sensor.office_window"
YAML = f"""{WINDOW_POLICY}
    - {{id: typo, nevr: hidden_word}}
    - {{id: ghost, never: "is_state('light.hidden_lamp', 'on')"}}
    - {{id: empty, forall: {{x: {{label: hidden_label}}}}, never: x.state == 'on'}}
"""
OPEN_COMMANDS = {
    "subscribe",
    "now",
    "history",
    "acknowledge",
    "acknowledge_group",
    "undo",
    "undo_own_snooze",
}
OPEN_ACTIONS = {"acknowledge", "snooze"}


@pytest.fixture
async def users(home, hass_ws_client, hass_admin_user):
    """An admin, a chosen user and another, each with a connection as `ui`."""
    hass, auth = home.hass, home.hass.auth
    assert await async_setup_component(hass, "http", {})
    hass.config.components.add("frontend")  # Its files are not installed for tests.
    group = await auth.async_get_group("system-users")
    users = {"admin": hass_admin_user}
    for name in ("chosen", "other"):
        users[name] = MockUser(name=name, groups=[group]).add_to_hass(hass)
    home.add_room("office", window="on")
    await home.start(YAML)
    await home.set_options(users=[users["chosen"].id])
    for user in users.values():
        token = await auth.async_create_refresh_token(user, "http://localhost/")
        user.ui = Panel(
            await hass_ws_client(hass, auth.async_create_access_token(token))
        )
    return users


async def is_authorised(ui, command, **fields):
    await ui.send(command, **fields)
    try:
        await ui.reply()
    except Refused as refusal:
        return "nauthorized" not in str(refusal)
    return True


@pytest.mark.parametrize("kind", ["admin", "chosen", "other"])
async def test_every_command_action_and_event(home, users, kind):
    ui, hass, home.expects_errors = users[kind].ui, home.hass, True
    # With no schemas, and nothing running, only the check of the user is left.
    await hass.config_entries.async_unload(home.entry.entry_id)
    handlers = hass.data[WEBSOCKET]
    commands = {n.split("/", 1)[1] for n in handlers if n.startswith("house_rules/")}
    assert len(commands) == len(COMMANDS)
    actions = hass.services.async_services_for_domain("house_rules")
    events = {EVENT_VIOLATION, EVENT_CONFLICT, EVENT_RESPONSE}

    async def may_ask(name):
        name = f"house_rules/{name}"
        handlers[name] = handlers[name][0], False
        return await is_authorised(ui, name)

    async def may_call(name):
        actions[name].schema = None
        call = {"domain": "house_rules", "service": name}
        responds = actions[name].supports_response == "only"
        return await is_authorised(ui, "call_service", **call, return_response=responds)

    assert (
        {name for name in commands if await may_ask(name)},
        {name for name in actions if await may_call(name)},
        {
            e
            for e in events
            if await is_authorised(ui, "subscribe_events", event_type=e)
        },
    ) == {
        "admin": (commands, {*actions}, events),
        "chosen": (OPEN_COMMANDS, OPEN_ACTIONS, set()),
        "other": (set(), set(), set()),
    }[kind]


async def test_a_chosen_user_is_given_no_configuration(home, users):
    async def everything(ui):
        await ui.ask("subscribe")
        answers = await ui.ask("now"), await ui.ask("history", days=1)
        return json.dumps([answers, await ui.news()])

    secrets = "nevr", "configuration.yaml", "hidden_lamp", "hidden_label", "conflicts"
    seen = await everything(users["admin"].ui)
    assert [word for word in secrets if word not in seen] == []
    seen = await everything(ui := users["chosen"].ui)
    assert [word for word in secrets if word in seen] == []
    assert "Office window is open" in seen
    now = await ui.ask("now")
    assert (now["mistake_count"], now["unchecked"]) == (1, 3)

    async_dispatcher_send(home.hass, signals.CONFLICTS)
    await home.wait(1)
    assert await ui.news() == []


async def test_who_answered_and_when_is_shown(home, users):
    ui, binding = users["chosen"].ui, home.events[0]["binding"]
    await home.wait(5)
    await ui.ask("acknowledge", policy=POLICY, binding=binding, acknowledged=True)
    snooze = {"service": "snooze", "service_data": {"policy": POLICY}}
    await ui.send("call_service", domain="house_rules", **snooze)
    await ui.reply()
    now = await users["admin"].ui.ask("now")
    [violation] = now["groups"]["items"][0]["violations"]["items"]
    signature = {"by": "chosen", "time": "2026-03-04T12:00:05+00:00"}
    assert violation["acknowledgement"] == signature
    assert violation["snoozes"][0].items() >= signature.items()


@pytest.mark.parametrize("how", ["unchosen", "demoted"])
async def test_losing_access_takes_effect_at_once(home, users, how):
    user = users["chosen" if how == "unchosen" else "admin"]
    await user.ui.ask("subscribe")
    await user.ui.news()
    if how == "unchosen":
        await home.set_options(users=[])
    else:
        await home.hass.auth.async_update_user(user, group_ids=["system-users"])
    assert await user.ui.news() == [{"denied": True}]
    await home.set(WINDOW, "off")
    await home.wait(1)
    assert await user.ui.news() == []
    assert not await is_authorised(user.ui, "house_rules/now")


async def test_the_panel_is_for_admins_while_nobody_is_chosen(home, users):
    panel = home.hass.data[frontend.DATA_PANELS][URL_PATH]
    assert not panel.require_admin
    await users["chosen"].ui.socket.close()
    await home.hass.auth.async_remove_user(users["chosen"])
    form = await home.hass.config_entries.options.async_init(home.entry.entry_id)
    [field] = [key for key in form["data_schema"].schema if key == "users"]
    assert field.description["suggested_value"] == []
    await home.set_options()
    assert panel.require_admin
