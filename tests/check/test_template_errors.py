"""Mistakes in templates: each misbehaves in Home Assistant, and its fix does not."""

import random
import re
from dataclasses import replace

import pytest
import yaml
from homeassistant.setup import async_setup_component
from pytest_homeassistant_custom_component.common import async_capture_events

from custom_components.house_rules.check.configuration_checker import check
from custom_components.house_rules.loaders.folder.folder_configuration import (
    load_folder,
)
from custom_components.house_rules.loaders.live.live_configuration import (
    async_read_configuration,
)
from custom_components.house_rules.model.attribute_types import types_of
from custom_components.house_rules.model.credentials import with_credentials
from custom_components.house_rules.model.inventory import Inventory
from custom_components.house_rules.model.redaction import Redactor
from tests.analysis.homes import analyse_text
from tests.folders import write_folder

GATE = {"trigger": "state", "entity_id": "binary_sensor.gate", "to": "on", "id": "gate"}
STATES = {
    "binary_sensor.gate": "off",
    "input_datetime.due": "2020-01-02 03:04:05",
    "light.hall": "on",
    "light.loft": "off",
    "person.kim": "home",
    "sensor.high": "10",
    "sensor.low": "9",
    "sensor.lost": "unavailable",
}
VARIABLES = {
    "limit": 5,
    "top_level": 9,
    "later": "{{ now() + timedelta(hours=1) }}",
    "due": "{{ states('input_datetime.due') }}",
    "opening": "{{ strptime('2020-01-02', '%Y-%m-%d') }}",
    "total": "{{ [1, 2] | count }}",
    "never": "{% if now().year > 1 %}false{% else %}true{% endif %}",
}


def gate(template, **more):
    return {
        "id": "gate",
        "variables": VARIABLES,
        "triggers": [GATE],
        "conditions": [{"condition": "template", "value_template": template}],
        "actions": [{"event": "ran"}],
    } | more


def findings(folder, everything=False, **sections):
    report = analyse_text(folder, yaml.safe_dump(sections, sort_keys=False))
    return report.shown(everything=everything)


async def runs(hass, *automations):
    """Return the data of the events that some automations fire as the gate opens."""
    for entity, state in STATES.items():
        hass.states.async_set(entity, state, {"brightness": 255, "friendly_name": "It"})
    events = async_capture_events(hass, "ran")
    assert await async_setup_component(
        hass, "automation", {"automation": [*automations]}
    )
    hass.states.async_set("binary_sensor.gate", "on", {"friendly_name": "It"})
    await hass.async_block_till_done()
    return [event.data for event in events]


#: Conditions that are meant to pass, with the cause, and the twin if there is no fix.
MISTAKES = [
    ("{{ limmit == 5 }}", "reads `limmit`", None),
    ("{{ trigger_id == 'gate' }}", "reads `trigger_id`", None),
    ("{{ level_top == 9 }}", "reads `level_top`", None),
    ("{{ trigger.id == gate }}", "since it has no quotes", None),
    ("{{ is_state(light.hall, 'on') }}", "`light.hall` as a variable", None),
    ("{{ trigger.id == 'gates' }}", "which no trigger has", None),
    ("{{ wait.completed }}", "only after a wait", "{{ true }}"),
    ("{{ trigger.tostate.state == 'on' }}", "`state` trigger does not give", None),
    ("{{ trigger.to_state.friendly_name == 'It' }}", "no such key", None),
    ("{{ trigger.to_state == 'on' }}", "compares a state object", None),
    ("{{ states('sensor.high') > 9 }}", "so it raises an error", None),
    ("{{ states('sensor.high') == 10 }}", "so it is never true", None),
    ("{{ states('sensor.high') > states('sensor.low') }}", "as text", None),
    ("{{ states('sensor.high') > '9' }}", "as text", None),
    ("{{ states('sensor.high') | int == '10' }}", "a number with text", None),
    ("{{ states('sensor.high') - 1 == 9 }}", "does arithmetic", None),
    ("{{ states('light.hall') == true }}", "true or false", None),
    ("{{ is_state('sensor.high', 10) }}", "with a number", None),
    ("{{ is_state('light.hall', ('on', 'off')) }}", "square brackets", None),
    ("{{ is_state('person.kim', 'Home') }}", "is never 'Home'", None),
    ("{{ states('sensor.lost') == 'unavaliable' }}", "spelt 'unavailable'", None),
    ("{{ state_attr('light.hall', 'brightness') == '255' }}", "with text", None),
    ("{{ now().weekday < 7 }}", "is not called", None),
    ("{{ now.year > 1 }}", "never calls `now`", None),
    ("{{ now() < later }}", "a variable keeps as text", None),
    ("{{ later.year > 1 }}", "a variable keeps as text", None),
    ("{{ now() > as_datetime(states('input_datetime.due')) }}", "no time zone", None),
    ("{{ (utcnow() - due | as_datetime).days > 0 }}", "no time zone", None),
    ("{{ strptime(due, '%Y-%m-%d %H:%M:%S') < today_at() }}", "no time zone", None),
    ("{{ as_datetime(opening) < trigger.to_state.last_changed }}", "time zone", None),
    ("{{ as_datetime(due) == as_local(as_datetime(due)) }}", "is never true", None),
    ("{{ opening < now() }}", "a variable keeps as text", None),
    (
        "{% set t = as_datetime(due) + timedelta(hours=1) %}{{ t < now() }}",
        "no time zone",
        None,
    ),
    (
        "{{ strptime('00:00', '%H:%M') <= now() }}",
        "no time zone",
        "{{ today_at('00:00') <= now() }}",
    ),
    ("{{ limti | default(0) == 5 }}", "The variable there is `limit`", None),
    ("{{ Total is defined and Total == 2 }}", "The variable there is `total`", None),
    ("{{ not never }}", "even when it is 'false'", "{{ not bool(never) }}"),
    ("{{ not states('light.loft') }}", "even when it is 'off'", None),
    ("{{ not (states('sensor.low') == 'a' or 'b') }}", "with nothing", None),
    ("{{ not (limit != 5 or limit != 6) }}", "nothing is both at once", None),
    ("{{ limit / 3 | round(1) == 1.7 }}", "rounds only the 3", None),
    ("{{ now().weekday() == 7 }}", "goes from 0 to 6", "{{ now().weekday() < 7 }}"),
    ("{{ now() | as_local | strftime('%Y') != '' }}", "the filter `strftime`", None),
    ("{{ ['', 'a'] | select('length') | list == ['a'] }}", "the test `length`", None),
    ("{{ limit | state_attr('light.hall', 'brightness') == 5 }}", "too many", None),
    ("{{ limit | flaot == 5 }}", "the filter `flaot`", None),
    ("{{ state('light.hall') == 'on' }}", "the function `state`", None),
    ("{{ is_state('light.hall') }}", "names no state", None),
    ("{{ is_state('sensor.low') }}", "too few", "{{ is_state('sensor.low', '9') }}"),
    ("{{ has_value('light.hall') == 'on' }}", "true or false with text", None),
    ("{{ states('light.hall', 'friendly_name') == 'It' }}", "ignores the text", None),
    ("{{ states('states.light.hall') == 'on' }}", "no entity id", None),
    ("{{ now() > now() - timedelta(minute=1) }}", "has no `minute`", None),
    ("\"{{ is_state('light.hall', 'on') }}\"", "the quotes around it", None),
    ("{{ is_state('light.hall', 'on') }}}", "also has the text `}`", None),
    ("{{ limit > 1 }} and {{ limit < 9 }}", "outside {{ }}", None),
    ("is_state('light.hall', 'on')", "without {{ }}", None),
    ("{{ states('light.hall') }}", "gives `on` or `off`", None),
    ("{{ total }}", "gives a number", None),
    (
        "{% set x = 0 %}{% for n in [1] %}{% set x = n %}{% endfor %}{{ x == 1 }}",
        "inside a `for`",
        "{{ [1] | last == 1 }}",
    ),
]


@pytest.mark.parametrize(("template", "cause", "twin"), MISTAKES)
async def test_a_mistake_fails_and_its_fix_works(hass, tmp_path, template, cause, twin):
    (finding,) = findings(tmp_path, automation=[gate(template)])

    assert finding.kind == "template_error"
    assert cause in finding.summary
    twin = twin or yaml.safe_load(finding.fixes[0].yaml)["value_template"]
    mended = gate(
        twin, id="twin", actions=[{"event": "ran", "event_data": {"twin": 1}}]
    )
    assert await runs(hass, gate(template), mended) == [{"twin": 1}]


SOUND = [
    "{{ other is not defined or other > 1 }}",
    "{{ other | default(1) == 1 }}",
    "{{ limits | default(limit) == 5 }}",
    "{{ content is not defined and limit2 is not defined }}",
    "{{ as_datetime(due) < now().replace(tzinfo=None) }}",
    "{{ as_datetime(due).replace(tzinfo=now().tzinfo) < now() }}",
    "{{ as_datetime(due).date() < now().date() }}",
    "{{ as_datetime(as_timestamp(due)) < now() }}",
    "{{ strptime('2020-01-02 +0100', '%Y-%m-%d %z') < now() }}",
    "{% set t = as_datetime(due) %}{% set t = as_local(t) %}{{ t < now() }}",
    "{{ trigger.event is not defined }}",
    "{{ trigger.event.data.x if trigger.platform == 'event' else true }}",
    "{{ this.state == 'on' and trigger['to_state'].name == 'It' }}",
    "{{ states('sensor.high') == 10 or states('sensor.high') == '10' }}",
    "{{ states('sensor.high') | float != 'unknown' }}",
    "{{ states('light.hall') not in ['unknown', 'none', 'None', ''] }}",
    "{{ states('light.hall') in ['on', 'On'] }}",
    "{{ states('input_datetime.wake') >= states('sensor.time') }}",
    "{{ now().strftime('%H') >= '00' }}",
    "{{ states('sensor.lost') not in ['available', 'Unavailable'] }}",
    "{{ states('sensor.high') | float(default) == 10 }}",
    "{{ trigger.to_state.attributes.level == undefined }}",
    "{{ not is_state('person.kim', 'Work') }}",
    "{% set later = as_datetime(later) %}{{ later > now() }}",
    "{% if limit > 1 %} True {% else %} false {% endif %}",
    "{% for n in [1] %}{% set x = n %}{{ x == 1 }}{% endfor %}",
    "{{ '{{ value }}' | length > 1 }}",
]


async def test_sound_templates_work_and_have_no_finding(hass, tmp_path):
    automations = [gate(template, id=str(n)) for n, template in enumerate(SOUND)]

    assert findings(tmp_path, automation=automations) == ()
    assert len(await runs(hass, *automations)) == len(SOUND)


def says(template):
    steps = [{"variables": {"said": template}}]
    return {
        "sequence": [*steps, {"event": "ran", "event_data": {"said": "{{ said }}"}}]
    }


def when(template, *steps):
    return {"conditions": template, "sequence": [*steps]}


SET = {"variables": {"word": "set"}}
IS_ON, IS_OFF = (f"{{{{ is_state('light.hall', '{s}') }}}}" for s in ("on", "off"))


@pytest.mark.parametrize(
    ("steps", "is_defined"),
    [
        ([SET, says("{{ word }}")], True),
        ([says("{{ word }}"), SET], False),
        ([{"if": IS_ON, "then": [SET]}, says("{{ word }}")], True),
        ([{"choose": [when(IS_OFF, SET), when(IS_ON, says("{{ word }}"))]}], False),
        ([{"variables": {"a": "{{ word }}", "word": "set"}}, says("{{ a }}")], False),
        ([{"repeat": {"count": 2, "sequence": [says("{{ word }}"), SET]}}], True),
        (
            [{"repeat": {"for_each": ["a"], "sequence": says("{{ repeat.item }}")}}],
            True,
        ),
        ([{"repeat": {"count": 1, "sequence": says("{{ repeat.item }}")}}], False),
        ([{"wait_template": IS_ON}, says("{{ wait.completed }}")], True),
        ([{"wait_template": IS_ON}, says("{{ wait.trigger }}")], False),
        ([says("{% set word = 1 %}"), says("{{ word }}")], False),
    ],
)
async def test_variables_have_their_scopes(hass, tmp_path, steps, is_defined):
    automation = gate("{{ true }}", actions=steps)

    assert bool(findings(tmp_path, automation=[automation])) is not is_defined
    assert bool((await runs(hass, automation))[-1]["said"]) is is_defined


@pytest.mark.parametrize("key", ["variables", "trigger_variables"])
async def test_a_trigger_sees_only_trigger_variables(hass, tmp_path, key):
    template = "{{ states('binary_sensor.gate') == wanted }}"
    triggers = [{"trigger": "template", "value_template": template}]
    automation = gate("{{ true }}", triggers=triggers, **{key: {"wanted": "on"}})

    assert bool(findings(tmp_path, automation=[automation])) is (key == "variables")
    assert bool(await runs(hass, automation)) is (key == "trigger_variables")


@pytest.mark.parametrize("is_guarded", [False, True])
async def test_one_trigger_lacks_what_a_step_reads(hass, tmp_path, is_guarded):
    step = says("{{ trigger.to_state.state }}")
    if is_guarded:
        step = {"if": [{"condition": "trigger", "id": "gate"}], "then": [step]}
    triggers = [GATE, {"trigger": "event", "event_type": "knock"}]
    automation = gate("{{ true }}", triggers=triggers, actions=[step, says("end")])

    assert bool(findings(tmp_path, automation=[automation])) is not is_guarded
    await runs(hass, automation)
    events = async_capture_events(hass, "ran")
    hass.bus.async_fire("knock")
    await hass.async_block_till_done()
    assert bool(events) is is_guarded


@pytest.mark.parametrize(
    ("call", "is_shown"),
    [
        ({"action": "script.greet", "data": {"name": "Kim"}}, False),
        ({"action": "script.greet", "data": "{{ {'name': 'Kim'} }}"}, False),
        (
            {
                "action": "script.turn_on",
                "target": {"entity_id": "script.greet"},
                "data": {"variables": {"name": "Kim"}},
            },
            False,
        ),
        ({"action": "script.greet", "data": {"who": "Kim"}}, True),
        ({"event": "other"}, False),  # A dashboard may call it.
    ],
)
def test_a_script_has_what_its_callers_pass(tmp_path, call, is_shown):
    found = findings(
        tmp_path,
        automation=[gate("{{ true }}", actions=[call])],
        script={"greet": {"sequence": [says("{{ name }}")]}},
    )

    assert [f.automations for f in found] == [("script.greet",)] * is_shown


@pytest.mark.parametrize(
    "template",
    [
        "{{ states('sensor.lost') | float * 2 }}",
        "{{ state_attr('light.loft', 'level') / 2 }}",
        "{{ translate_it(1) }}",
    ],
)
async def test_a_risk_is_shown_on_request(hass, tmp_path, template):
    automation = gate("{{ true }}", actions=[says(template)])

    assert findings(tmp_path, automation=[automation]) == ()
    (finding,) = findings(tmp_path, everything=True, automation=[automation])
    assert finding.kind == "template_error"
    assert await runs(hass, automation) == []


async def test_the_default_of_a_field_is_not_passed(hass, tmp_path):
    def script(template):
        return {"fields": {"name": {"default": "you"}}, "sequence": [says(template)]}

    caller = gate("{{ true }}", actions=[{"action": "script.greet"}])
    scripts = {"greet": script("{{ name }}")}
    (finding,) = findings(tmp_path, automation=[caller], script=scripts)
    scripts["mended"] = script(yaml.safe_load(finding.fixes[0].yaml)["said"])
    caller["actions"].append({"action": "script.mended"})

    assert await async_setup_component(hass, "script", {"script": scripts})
    assert await runs(hass, caller) == [{"said": ""}, {"said": "you"}]


@pytest.mark.parametrize(
    ("name", "is_read", "is_shown"),
    [
        ("mesage", False, True),
        ("mesage", True, True),
        ("messages", False, True),
        ("messages", True, False),  # A dashboard may pass either.
        ("massive", False, False),
    ],
)
def test_a_default_hides_a_misspelt_field(tmp_path, name, is_read, is_shown):
    steps = [
        says(f"{{{{ {name} | default('') }}}}"),
        *[says("{{ message }}")] * is_read,
    ]
    script = {"fields": {"message": {}}, "sequence": steps}

    found = findings(tmp_path, script={"tell": script})

    assert [bool(finding.fixes) for finding in found] == [True] * is_shown


def test_a_helper_with_no_date_is_not_given_a_zone(tmp_path):
    (finding,) = findings(
        tmp_path,
        automation=[gate("{{ now() > as_datetime(states('input_datetime.up')) }}")],
        input_datetime={"up": {"has_time": True}},
    )

    assert "has a time and no date" in finding.summary
    assert not finding.fixes


LATE = {"a": "{{ b }}!", "c": "{{ limit }}", "b": "{{ c + 1 }}"}
BESIDE = {"b": "{{ limit + 1 }}", "said": "{{ b }}!"}


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        (lambda fix: [{"variables": fix or LATE}, says("{{ a }}")], "only below it"),
        (lambda fix: [{"event": "ran", "event_data": BESIDE | fix}], "key beside it"),
    ],
)
async def test_a_name_that_stands_beside_its_reader(hass, tmp_path, steps, cause):
    written = gate("{{ true }}", actions=steps({}))
    (finding,) = findings(tmp_path, automation=[written])
    fix = yaml.safe_load(finding.fixes[0].yaml)
    mended = gate("{{ true }}", id="twin", actions=steps(fix))

    assert cause in finding.summary
    assert {data["said"] for data in await runs(hass, written, mended)} == {"!", "6!"}


@pytest.mark.parametrize(
    ("template", "advice"),
    [
        ("{{ now() | strftime('%H') }}", "`(value).strftime()`"),
        ("{{ len([1]) }}", "`value | length`"),
    ],
)
def test_a_name_from_python_is_explained(tmp_path, template, advice):
    automation = gate("{{ true }}", actions=[says(template)])

    (finding,) = findings(tmp_path, automation=[automation])

    assert advice in finding.advice


async def test_a_template_for_a_state_becomes_a_template_condition(hass, tmp_path):
    test = {
        "condition": "state",
        "entity_id": "sensor.high",
        "state": "{{ limit * 2 }}",
    }
    written = gate("", conditions=[test])
    (finding,) = findings(tmp_path, automation=[written])
    mended = gate("", id="twin", conditions=yaml.safe_load(finding.fixes[0].yaml))

    assert len(await runs(hass, written, mended)) == 1


def test_a_value_that_a_script_only_hands_on_gets_a_default(tmp_path):
    caller = gate("{{ true }}", actions=[{"action": "script.tell"}])
    step = {"action": "notify.phone", "data": {"message": "Hi", "title": "{{ title }}"}}

    (finding,) = findings(
        tmp_path, automation=[caller], script={"tell": {"sequence": [step]}}
    )

    assert "title | default('')" in finding.fixes[0].yaml


def test_one_fix_mends_a_mistake_wherever_it_is(tmp_path):
    step = {"variables": {"a": "{{ limmit }}", "b": "{{ limmit + 1 }}"}}

    (finding,) = findings(tmp_path, automation=[gate("{{ true }}", actions=[step])])

    assert finding.fixes[0].yaml == 'a: "{{ limit }}"\nb: "{{ limit + 1 }}"\n'


@pytest.mark.parametrize("seed", range(4))
def test_mangled_templates_raise_nothing(tmp_path, seed):
    chance = random.Random(seed)
    words = [re.findall(r"\w+|\S", template) for template, _, _ in MISTAKES]
    steps = []
    for original in words:
        mangled = [*original]
        mangled[chance.randrange(len(mangled))] = chance.choice(chance.choice(words))
        steps.append(says(" ".join(mangled).replace("{ {", "{{").replace("} }", "}}")))
    scripts = {f"s{n}": {"sequence": [step]} for n, step in enumerate(steps)}

    found = findings(tmp_path, everything=True, script=scripts)

    assert {f.kind for f in found} <= {"template_error", "not_loaded"}
    assert all(f.locations and (f.fixes or f.advice) for f in found)


def test_a_disabled_step_is_not_checked(tmp_path):
    steps = [says("{{ word }}") | {"enabled": False}]

    assert findings(tmp_path, automation=[gate("{{ true }}", actions=steps)]) == ()


@pytest.mark.parametrize("padding", range(38, 50, 3))
def test_no_part_of_a_code_is_shown(tmp_path, padding):
    template = (
        f"{{{{ trigger.idx != '{'x' * padding}' and trigger.id.pin == '918273' }}}}!"
    )
    home = load_folder(
        write_folder(tmp_path, yaml.safe_dump({"automation": [gate(template)]}))
    )

    (finding,) = check(home, [], solver="sat").shown()

    assert "91" not in Redactor(with_credentials(home).secrets).text(finding.summary)


async def test_a_running_home_gives_the_types_of_attributes(hass, tmp_path):
    hass.states.async_set("sensor.washer", "on", {"loads": ["wool"]})
    live = await async_read_configuration(hass, Inventory(), [])
    automation = gate("{{ state_attr('sensor.washer', 'loads') == 0 }}")
    home = load_folder(
        write_folder(tmp_path, yaml.safe_dump({"automation": [automation]}))
    )

    (finding,) = check(replace(home, attribute_types=live.attribute_types), []).shown()

    assert "compares a list with a number" in finding.summary
    assert not check(home, []).shown()


def test_a_word_does_not_show_the_type_of_a_live_attribute():
    live = {"level": 3, "code": "12", "mode": "n/a", "users": [], "lost": None}

    assert types_of(live) == {"level": "NUMBER", "code": "TEXT", "users": "LIST"}
