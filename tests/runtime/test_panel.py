"""The panel's commands over a real WebSocket, and its place in the sidebar."""

import asyncio
import re
from pathlib import Path

import pytest
from homeassistant.components import frontend
from homeassistant.setup import async_setup_component

from custom_components.house_rules import panel
from custom_components.house_rules.api import draft_view
from custom_components.house_rules.runtime.conflicts import conflict_manager

from .conftest import WINDOW_POLICY, InProcess
from .test_conflicts import OFFICE, SCRIPT, races

WINDOW = "binary_sensor.office_window"
#: The address that Home Assistant gives a dashboard titled "House Rules".
OWN = "house-rules"
DRAFT = """
id: draft
forall: {window: windows}
never: window.state == 'on'
"""


class Refused(Exception):
    pass


class Panel:
    def __init__(self, socket):
        self.socket = socket
        self.events = []

    async def send(self, command, **fields):
        await self.socket.send_json_auto_id({"type": command, **fields})

    async def reply(self):
        while (reply := await self.socket.receive_json())["type"] == "event":
            self.events.append(reply["event"])
        if "error" in reply:
            raise Refused("{code}: {message}".format(**reply["error"]))
        return reply.get("result")

    async def ask(self, command, **fields):
        await self.send(f"house_rules/{command}", **fields)
        return await self.reply()

    async def news(self):
        """Return the events that have come since this was last called."""
        await self.send("ping")
        await self.reply()
        events, self.events = self.events, []
        return events

    async def counts(self, **fields):
        return (await self.ask("conflicts", **fields))["counts"]


@pytest.fixture
async def ui(home, hass_ws_client, hass_admin_user, monkeypatch):
    monkeypatch.setattr(draft_view, "WorkerProcess", InProcess)
    auth = home.hass.auth  # The usual token is from after the frozen time.
    token = await auth.async_create_refresh_token(hass_admin_user, "http://localhost/")
    return Panel(await hass_ws_client(home.hass, auth.async_create_access_token(token)))


@pytest.fixture
async def office(home):
    home.add("cover.window", "closed", "office")
    home.add("climate.unit", "off", "office")
    home.add("sensor.heat", "20")
    home.add("sensor.co2", "500")
    await home.start(OFFICE + SCRIPT, "script", "automation")
    return home


class TestAccess:
    async def test_commands_say_so_when_nothing_runs(self, home, ui):
        await home.start(WINDOW_POLICY)
        await home.hass.config_entries.async_unload(home.entry.entry_id)
        with pytest.raises(Refused, match="not_running"):
            await ui.ask("now")
        await ui.ask("subscribe")
        assert [event["counts"] for event in await ui.news()] == [None]

    async def test_the_panel_comes_and_goes_with_the_entry(
        self, home, hass_client, caplog
    ):
        caplog.set_level("WARNING", "aiohttp.access")  # It cannot log a frozen time.
        hass = home.hass
        assert await async_setup_component(hass, "http", {})
        hass.config.components.add("frontend")  # Its files are not installed for tests.
        frontend.async_register_built_in_panel(hass, "lovelace", frontend_url_path=OWN)
        await home.start(WINDOW_POLICY)
        await home.restart_entry()
        registered = hass.data[frontend.DATA_PANELS]["house_rules"]
        assert registered.require_admin
        url = registered.config["_panel_custom"]["module_url"]
        assert (
            "house-rules-panel" in await (await (await hass_client()).get(url)).text()
        )
        await home.restart_entry()
        assert hass.data[frontend.DATA_PANELS]["house_rules"] is registered
        await hass.config_entries.async_unload(home.entry.entry_id)
        await hass.async_block_till_done()
        assert not frontend.async_panel_exists(hass, "house_rules")
        assert frontend.async_panel_exists(hass, OWN)

    def test_no_link_leads_to_that_dashboard(self):
        files = Path(panel.__file__).parent.rglob("*.*")
        texts = (f for f in files if f.suffix in (".py", ".js", ".json", ".yaml"))
        assert not [f for f in texts if re.search(rf"\W/{OWN}\b", f.read_text())]

    def test_the_frontend_parses_no_markup_and_fetches_nothing_foreign(self):
        files = [*Path(panel.__file__).with_name("frontend").iterdir()]
        source = "".join(path.read_text() for path in files)
        assert not re.findall(r"\w+HTML\b|DOMParser|createContextualFragment", source)
        assert re.findall(r"https?://[\w.]+", source) == ["http://www.w3.org"]


class TestNow:
    async def test_a_burst_of_changes_is_one_message(self, home, ui):
        home.add_room("office")
        await home.start(WINDOW_POLICY)
        await ui.ask("subscribe")
        [first] = await ui.news()
        assert first["counts"] == {"violations": 0, "conflicts": 0}
        for state in ("on", "off", "on"):
            await home.set(WINDOW, state)
        assert await ui.news() == []
        await home.wait(1)
        counts = {"violations": 1, "conflicts": 0}
        assert await ui.news() == [{"changed": ["violations"], "counts": counts}]

        await ui.send("unsubscribe_events", subscription=1)
        await ui.reply()
        await home.set(WINDOW, "off")
        await home.wait(1)
        assert await ui.news() == []

    async def test_what_is_broken_where_and_what_cannot_be_seen(self, home, ui):
        home.add_room("office", window="on")
        home.add_room("attic", window="unavailable")
        await home.start(WINDOW_POLICY + "    - {id: typo, nevr: x}\n")
        await home.act("snooze", policy="window_vs_cooling", entity_id=WINDOW)
        now = await ui.ask("now")
        [group] = now["groups"]["items"]
        policy, [violation] = group["policy"], group["violations"]["items"]
        assert violation["start"] == "2026-03-04T12:00:00+00:00"
        assert violation["snoozed_until"] == "2026-03-04T13:00:00+00:00"
        assert [(e["name"], e["area"]) for e in violation["elements"]] == [
            ("Office window", "office"),
            ("Office unit", "office"),
        ]
        assert [e["name"] for e in policy["blind_to"]["items"]] == ["Attic window"]
        assert now["mistakes"][0]["where"] == "configuration.yaml, line 10"


class TestConflicts:
    @pytest.mark.usefixtures("office")
    async def test_a_finding_has_names_and_links(self, ui):
        [finding] = (await ui.ask("conflicts"))["findings"]["items"]
        assert finding["title"] == "Automations together break a policy"
        assert {a["name"]: a["url"] for a in finding["automations"]} == {
            "Cool the office": "/config/automation/edit/cool",
            "Fresh *air*": "/config/automation/edit/air",
        }
        assert finding["policies"][0]["name"] == "No cooling outdoors"
        assert finding["can_confirm"]
        assert (await ui.counts(search="FRESH unit"))["open"] == 1
        assert (await ui.counts(search="fresh garage"))["open"] == 0

    async def test_ignoring_is_the_same_as_in_repairs(self, office, ui):
        [finding] = office.conflicts
        repair = f"conflict_{finding['id']}"
        await ui.ask("ignore", finding=finding["id"], ignore=True)
        assert office.repairs[repair].dismissed_version
        assert office.sensor("conflicts").state == "0"
        assert await ui.counts() == {"open": 0, "possible": 0, "ignored": 1}
        await ui.ask("ignore", finding=finding["id"], ignore=False)
        assert not office.repairs[repair].dismissed_version
        assert office.sensor("conflicts").state == "1"

    @pytest.mark.parametrize("repairs", [True, False], ids=["summarised", "no repairs"])
    async def test_ignoring_needs_no_repair_and_lasts(self, home, ui, repairs):
        await home.start(races(25), "automation")
        await home.set_options(conflict_repairs=repairs)
        findings = (await ui.ask("conflicts", offset=20))["findings"]
        assert (len(findings["items"]), findings["total"]) == (5, 25)
        chosen = findings["items"][0]["id"]
        await ui.ask("ignore", finding=chosen, ignore=True)
        if repairs:
            summary = home.repairs["conflict_summary"]
            assert summary.translation_placeholders["count"] == "24"
        await home.restart_entry()
        [ignored] = (await ui.ask("conflicts", group="ignored"))["findings"]["items"]
        assert ignored["id"] == chosen
        await ui.ask("ignore", finding=chosen, ignore=False)
        assert home.sensor("conflicts").state == "25"

    @pytest.mark.usefixtures("office")
    async def test_a_finding_that_has_gone_is_refused(self, ui):
        for command, fields in (("ignore", {"ignore": True}), ("confirm", {})):
            with pytest.raises(Refused, match="no longer there"):
                await ui.ask(command, finding="race_0", **fields)

    async def test_what_was_not_understood_is_listed_and_only_possible(self, home, ui):
        opaque = """    conditions: "{{ states('sensor.a') | md5 == 'b' }}"\n"""
        await home.start(races(1) + opaque, "automation")
        assert await ui.counts() == {"open": 0, "possible": 1, "ignored": 0}
        coverage = await ui.ask("coverage")
        assert (coverage["automations"], coverage["fully_modelled"]) == (2, 1)
        [gap] = coverage["gaps"]["items"]
        assert gap["automation"]["id"] == "off_0"
        assert gap["where"].startswith("configuration.yaml, line")

    async def test_a_failed_analysis_is_news(self, office, ui, monkeypatch):
        await ui.ask("subscribe")
        await ui.news()

        async def crash(*_question):
            raise conflict_manager.WorkerEnded("It crashed")

        monkeypatch.setattr(InProcess, "async_ask", crash)
        await office.entry.runtime_data.conflicts.async_analyse()
        await office.wait(1)
        assert [event["changed"] for event in await ui.news()] == [["conflicts"]]
        assert (await ui.ask("conflicts"))["failed"]


class TestHistory:
    @pytest.fixture
    async def lived_in(self, home):
        """The office is open from 0 to 10 s and from 20 s on, the attic from 5 to 8."""
        home.add_room("office", window="on")
        home.add_room("attic")
        await home.start(WINDOW_POLICY)
        steps = (5, "attic", "on"), (3, "attic", "off"), (2, "office", "off")
        for seconds, room, state in (*steps, (10, "office", "on")):
            await home.wait(seconds)
            home.put(f"binary_sensor.{room}_window", state)
        await home.wait(4)
        return home

    @pytest.mark.usefixtures("lived_in")
    async def test_episodes_are_summed_up(self, ui):
        [policy] = (await ui.ask("history", days=0.01))["policies"]["items"]
        assert (policy["episodes"], policy["seconds_in_violation"]) == (3, 14)
        assert [span["episodes"] for span in policy["spans"]] == [2, 1]
        assert [
            (each["names"][0], each["episodes"], each["seconds_in_violation"])
            for each in policy["worst_offenders"]
        ] == [("Office window", 2, 14), ("Attic window", 1, 3)]
        assert [each["reason"] for each in policy["latest"]] == [
            None,
            *["restored"] * 2,
        ]

    @pytest.mark.usefixtures("lived_in")
    async def test_a_period_cuts_episodes_at_its_start(self, ui):
        [policy] = (await ui.ask("history", days=15 / 86_400))["policies"]["items"]
        assert policy["episodes"] == 2
        assert policy["seconds_in_violation"] == pytest.approx(5)

    async def test_a_deleted_policy_keeps_its_history(self, lived_in, ui):
        await lived_in.reload("house_rules:")
        [policy] = (await ui.ask("history", days=1))["policies"]["items"]
        assert (policy["name"], policy["episodes"]) == ("window_vs_cooling", 3)


class TestDrafts:
    @pytest.fixture(autouse=True)
    async def rooms(self, home):
        home.add_room("office", window="on", ac="off")
        home.add_room("attic", window="unavailable", ac="off")
        await home.start(WINDOW_POLICY)

    async def test_every_form_is_read_and_may_use_the_named_sets(self, ui):
        policy = "{id: draft, forall: {w: windows}, never: w.state == 'on'}"
        block = f"policies: [{policy}]"
        for text in (DRAFT, f"- {policy}", block, f"house_rules:\n  {block}"):
            read = await ui.ask("draft/read", yaml=text)
            assert (read["policies"], read["mistakes"]) == (["draft"], [])
            assert [(s["name"], s["total"]) for s in read["sets"]] == [("windows", 2)]
        read = await ui.ask("draft/read", yaml=f"{block}\nsets: {{windows: {WINDOW}}}")
        assert (read["sets"][0]["total"], read["mistakes"]) == (1, [])

    async def test_a_mistake_has_its_line(self, ui, monkeypatch):
        monkeypatch.setenv("PRIVATE", "private")
        tags = "!include configuration.yaml", "!include_dir_list .", "!secret a"
        bomb = "".join(f"k{n + 1}: &k{n + 1} [{f'*k{n},' * 9}]\n" for n in range(9))
        many = "".join(f"- {{id: p{n}, never: 1 > 2}}\n" for n in range(11))
        cases = [
            (DRAFT + "sevrity: info", 5, "Did you mean 'severity'"),
            (DRAFT + "\tname: a", 5, "a tab where YAML needs spaces"),
            (DRAFT.replace("windows", "windws"), 3, "Did you mean 'windows'"),
            (DRAFT + "name: !env_var PRIVATE", 5, "!env_var works only in"),
            *((f"{DRAFT}name: {tag}", 5, "works only in") for tag in tags),
            (DRAFT + "name: !!python/name:os.getcwd", 5, "not valid YAML"),
            ("[" * 5_000, 1, "nests more than"),
            (f"k0: &k0 a\n{bomb}", 8, "alias written out"),
            (many, 11, "At most 10 policies"),
            ("#" * 50_001, None, "at most 50,000 characters"),
        ]
        for text, line, cause in cases:
            [mistake] = (await ui.ask("draft/read", yaml=text))["mistakes"]
            assert cause in mistake["text"]
            assert mistake["line"] == line, cause
            with pytest.raises(Refused, match=re.escape(cause)):
                await ui.ask("draft/check", yaml=text)

    async def test_what_is_no_policy_is_refused(self, ui):
        for text in ("", "5", "words", "[[]]", "house_rules:", "sets: 5", "{1: 2}"):
            assert not (await ui.ask("draft/read", yaml=text))["policies"]
            with pytest.raises(Refused, match="refused"):
                await ui.ask("draft/analyse", yaml=text)

    async def test_an_unknown_entity_is_a_warning(self, ui):
        text = "id: a\nnever: is_state('light.gone', 'on')"
        [warning] = (await ui.ask("draft/read", yaml=text))["warnings"]
        assert warning["line"] == 2
        assert "light.gone" in warning["text"]

    @pytest.mark.parametrize(
        "test", ["window.state == 'on'", "window.state | md5 == 'on' | md5"]
    )
    async def test_checking_tells_nobody_and_does_nothing(self, home, ui, test):
        calls, before = home.add_phone(), home.hass.bus.async_listeners()
        text = DRAFT.replace("window.state == 'on'", test) + (
            "for: 60\nseverity: critical\nnotify: notify.phone\n"
            "message: '{{ window.name }}!'\n"
            "on_violation: {action: notify.phone, data: {message: a}}"
        )
        [policy] = (await ui.ask("draft/check", yaml=text))["policies"]
        assert policy["violations"]["items"] == ["Office window!"]
        assert policy["for"] == 60
        await home.wait(1)
        assert (calls, home.events, home.repairs, home.notifications) == (
            [],
            [],
            {},
            {},
        )
        after = home.hass.bus.async_listeners()
        assert after["state_changed"] == before["state_changed"]

    async def test_checking_counts_them_all_and_stops_at_the_limit(self, home, ui):
        for number in range(30):
            home.add(f"light.l{number}", "on")
        text = "id: a\nforall: {%s}\nnever: a.state == 'on'"
        sets = [f"{name}: {{domain: light}}" for name in "abc"]
        [policy] = (await ui.ask("draft/check", yaml=text % ",".join(sets[:2])))[
            "policies"
        ]
        assert policy["violations"]["total"] == 900
        with pytest.raises(Refused, match="more than 10,000 violations"):
            await ui.ask("draft/check", yaml=text % ",".join(sets))

    async def test_replay_needs_the_recorder(self, ui):
        with pytest.raises(Refused, match="recorder"):
            await ui.ask("draft/replay", yaml=DRAFT, days=1)

    async def test_slow_work_gives_way_to_a_new_try_and_to_unloading(
        self, home, ui, monkeypatch
    ):
        asked = asyncio.Queue()

        async def never_answer(_child, question, *_):
            asked.put_nowait(question)
            await asyncio.Event().wait()

        monkeypatch.setattr(InProcess, "async_ask", never_answer)
        for _ in range(2):
            await ui.send("house_rules/draft/analyse", yaml=DRAFT)
            await asked.get()
        with pytest.raises(Refused, match="given_up"):
            await ui.reply()
        await home.hass.config_entries.async_unload(home.entry.entry_id)
        with pytest.raises(Refused, match="given_up"):
            await ui.reply()


async def test_a_draft_is_analysed_apart_from_the_running_policies(office, ui):
    running = office.entry.runtime_data.conflicts
    report, repairs = running.report, set(office.repairs)
    text = "id: shut\nnever: is_state('cover.window', 'open')"
    [finding] = (await ui.ask("draft/analyse", yaml=text))["findings"]["items"]
    assert (finding["kind"], finding["policies"][0]["name"]) == ("violation", "Shut")
    assert [each["id"] for each in finding["automations"]] == ["air"]
    assert {place["file"] for place in finding["locations"]} == {"configuration.yaml"}
    assert running.report is report
    assert (set(office.repairs), len(office.conflicts)) == (repairs, 1)


async def test_a_draft_over_time_has_its_recorded_past(recorder_mock, home, ui):  # noqa: ARG001
    home.add_room("office", ac="off")
    await home.start(WINDOW_POLICY)
    for state in ("on", "off", "on"):
        await home.wait(5)
        home.put(WINDOW, state)
    await home.wait(2)
    starts = {"starts": f"is_state('{WINDOW}', 'on')", "within": "1h", "at_most": 1}
    text = str({"id": "draughts", "always": starts})
    [policy] = (await ui.ask("draft/check", yaml=text))["policies"]
    assert (policy["violations"]["total"], policy["unchecked_because"]) == (1, [])
    [policy] = (await ui.ask("draft/replay", yaml=text, days=1))["policies"]
    assert (policy["episodes"], policy["seconds_in_violation"]) == (1, 2)


async def test_a_draft_is_replayed_over_the_recorder(recorder_mock, home, ui):  # noqa: ARG001
    home.add_room("office", ac="off")
    await home.start(WINDOW_POLICY)
    for state in ("on", "off", "on"):
        await home.wait(5)
        home.put(WINDOW, state)
    await home.wait(2)
    [policy] = (await ui.ask("draft/replay", yaml=DRAFT, days=1))["policies"]
    assert (policy["episodes"], policy["seconds_in_violation"]) == (2, 7)
    assert len(policy["spans"]) == 2
    assert home.events == []
