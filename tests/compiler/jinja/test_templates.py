"""Translated templates mean what Home Assistant makes of them."""

from random import Random

import pytest
from homeassistant.exceptions import TemplateError
from homeassistant.helpers.template import (
    Template,
    TemplateEnvironment,
    result_as_boolean,
)

from custom_components.house_rules.compiler.jinja.scope import Scope
from custom_components.house_rules.compiler.jinja.templates import (
    translate_data,
    translate_test,
    translate_value,
)
from custom_components.house_rules.model.inventory import Inventory

from .home import STATES, shuffle
from .world import Snapshot, is_modelled, plain

GROUPS = {"group.lights": ("light.a", "light.b")}
MODULES = {
    "lights.jinja": """
        {% set prefix = 'light.' %}
        {% macro lit(name, state='on') -%}
          {{ is_state(prefix ~ name, state) }}
        {%- endmacro %}
        {% macro both(one, other=one) -%}
          {{ lit(one) | bool and lit(other) | bool }}
        {%- endmacro %}
        {% macro sees() %}{{ outer is defined }}{% endmacro %}
    """,
    "more/sums.jinja": """
        {% from 'lights.jinja' import lit %}
        {% macro at_most(value, most) %}
          {% if most is defined and value > most %} {{ most }}
          {% else %} {{ value + (lit('a') | bool) }} {% endif %}
        {% endmacro %}
    """,
}
SCOPE = Scope(
    Inventory(),
    groups=GROUPS,
    custom_templates=MODULES,
    states_of=lambda e: (
        STATES[e] if e.startswith(("light.", "input_select.")) else None
    ),
)

NUMBERS = """
states('sensor.x') | float
states('sensor.x') | float(0)
states('sensor.y') | int
states('sensor.y') | int(default=-1)
float(states.sensor.x.state, 7)
states('sensor.x') | round(1, default=3)
states('sensor.y') | float(0) | round
states('sensor.x') | float(0) | abs
states('input_number.limit') | float
state_attr('light.a', 'level')
state_attr('light.a', 'level') | int(0)
state_attr('light.b', 'level') | default(9, true)
state_attr('light.b', 'level') or 6
[states('sensor.x') | float(0), 5] | max
['light.a', 'light.b'] | select('is_state', 'on') | list | count
expand('group.lights') | selectattr('state', 'eq', 'off') | list | length
['sensor.x', 'sensor.y'] | map('states') | map('float', 0) | sum
states('sensor.x') | float(0) | round(1, 'half')
states('sensor.x') | float(0) | round(0, 'ceil')
states('sensor.y') | float(0) | round(1, 'floor')
now().hour
now().weekday()
now().isoweekday()
now().month
now().strftime('%H') | int
states('sensor.words') | length
""".strip().splitlines()

TEXTS = """
states('light.a')
states.light.b.state
states('sensor.words') | lower
states('sensor.words').replace(' ', '_')
states('input_select.mode')
state_attr('light.a', 'effect')
states('light.' ~ ('a' if is_state('light.b', 'on') else 'b'))
iif(is_state('light.a', 'on'), 'on', 'Night')
now().strftime('%a')
""".strip().splitlines()

TESTS = """
is_state('light.a', 'on')
is_state('light.a', ['off', 'unknown'])
'light.b' is is_state('off')
is_state_attr('light.a', 'level', 5)
has_value('sensor.x')
states('sensor.x') | is_number
states('sensor.x') == 5
states('sensor.x') > 5
states('input_select.mode') | bool(false)
state_attr('light.a', 'level') is none
state_attr('light.a', 'level') != none
state_attr('light.a', 'effect') in ['rainbow', none]
'a' in state_attr('light.a', 'modes')
'Room' in states('sensor.words')
states('sensor.words').startswith('Liv')
states('sensor.words').split(',')[-1] == 'b'
states('sensor.words')[:1] == 'a'
states.light.a.attributes.missing is defined
states.light.a.attributes.get('missing', 3) == 3
nothing is undefined
now() > now().replace(hour=7, minute=30)
now().replace(hour=12) <= now()
dict(expand('group.lights') | groupby('state'))['on'] | count > 1
now().strftime('%H:%M:%S') > states('input_datetime.wake')
(states | selectattr('entity_id', 'in', ['light.b']) | first).state == 'on'
nothing is sequence and 'a' is iterable and not 1 is sequence
states('light.a') is string and {} is mapping
state_attr('light.a', 'modes') | default([], true) | list | count > 0
'light.a' in state_attr('group.lights', 'entity_id')
['light.a', 'fan.b'] | select('match', 'l.*a') | list == ['light.a']
'sensor.a_2' | regex_replace('_[0-9]+$', '') == 'sensor.a'
[['a'], 'b', ['A']] | flatten | unique | list | length == 2
nothing | default(false)
states('sensor.words') is match('Living')
states('sensor.words') is search('^on$|room', ignorecase=true)
states('sensor.words') | regex_search('(Room|,b)$')
states('sensor.x') | regex_match('.*\\\\.5')
states('light.a') is match('o[nf]')
states('sensor.x') is search('[2-5]$')
states('sensor.words') is search('r[m-p]om', ignorecase=true)
states.light.a.attributes.level is search('5')
not_set is search('one')
none is search('one')
states(not_set) | float(0) > 1
states(none) == 'unknown'
is_state(['light.a'], 'on')
is_state('light.a', 'on') or state_attr(not_set, 'level') is none
is_state_attr({}, 'level', 5)
has_value(not_set)
has_value('no id')
is_state('light.a', 'on') and is_state('light.b')
state_attr('light.a') is none
[].entity_id | default([]) | length == 0
['light.a'].area_id is defined
[].get('entity_id', 1) == 1
states.light.a == 'on'
states.light.a < 5
states.light.a not in ['unknown', 'unavailable', none]
states.light.a.attributes in ['unknown', none]
as_timestamp(states.light.a) > 0
as_timestamp(states.light.a, 7) == 7
([2, states('sensor.x') | float(0), 5] | sort)[1] == 5
([states('sensor.y') | float(0), 4, states('sensor.x') | float] | sort(true))[2] < 4
now().hour >= 22 or now().hour < 6
6 <= now().hour <= 18
now().hour in [6, 7]
now().hour * 60 + now().minute >= 450
now().strftime('%H:%M') < '06:30'
now().strftime('%H:%M') == '22:00'
now().strftime('%H:%M:%S') >= '07:59:59'
now().strftime('%H%M') | int > 630
'03-20' <= now().strftime('%m-%d') <= '10-20'
as_timestamp(now()) | timestamp_custom('%H:%M') > '12:00'
now() > today_at('07:30')
now() + timedelta(minutes=30) < today_at('07:00')
now() >= today_at(states('input_datetime.wake'))
now().time() < today_at('12:00').time()
now() < now().replace(hour=18, minute=15, second=0, microsecond=0)
now() - states.light.a.last_changed > timedelta(minutes=5)
(now() - states.light.b.last_changed).total_seconds() <= 300
(now() - states.light.b.last_changed).days >= 1
(now() - states.light.b.last_changed).seconds > 60
((as_timestamp(now()) - as_timestamp(states.light.a.last_changed)) / 60) | int >= 5
as_timestamp(now()) - as_timestamp(state_attr('light.a', 'last'), 0) > 100
now() - state_attr('light.a', 'last') < timedelta(seconds=100)
as_timestamp(states('sensor.stamp'), 0) > now().timestamp()
states('sensor.stamp') | as_datetime > now()
""".strip().splitlines()

TEMPLATES = [
    "{% if is_state('light.a', 'on') %} True {% endif %}",
    (
        "{% if states('sensor.x') | float > 5 %} on "
        "{% elif now().hour > 7 %} 1 {% else %} no {% endif %}"
    ),
    "{% set x = states('sensor.x') | float %}{{ is_state('light.a', 'on') and x > 5 }}",
    "{% set n = 1 %}{% if has_value('light.a') %}{% set n = 5 %}{% endif %}{{ n }}",
    "{% set a, b = 1, states('light.b') %}light.turn_{{ b }}{{ a }}",
    "{% set room %}x{{ states('light.b') }}{% endset %}{{ room | upper }}",
    "{{ {'on': 10, 'off': 20}[states('light.b')] }}",
    "{{ {'on': 10, 'Night': 20}.get(states('input_select.mode'), 0) }}",
    "{{ states('sensor.words') }}",
    " At {{ states('sensor.x') | float(0) }}, {{ state_attr('light.a', 'level') }} ",
    "{{ (now() + timedelta(days=1, hours=2)).strftime('%Y-%m-%d %H:%M:%S') }}",
    "{{ (today_at('07:30') - timedelta(days=1)).strftime('%a %d, %H:%M') }}",
    "{{ now().strftime('%Y/%m/%d') }} {{ now().strftime('%H:%M') }}",
    "{% set a, b = states('sensor.words').split(',') %}{{ b ~ a }}",
    "{{ [1, states('sensor.x') | int(0)] }}",
    (
        "{% macro lit(name, state='on') %} {{ is_state('light.' ~ name, state) }} "
        "{% endmacro %}{{ lit('a') | trim == lit('b', state='off') | trim }}"
    ),
    "{{ ['light.a', 'light.b'] | select('is_state', 'on') | join(', ') }}",
    "{% for x in 'ab' %}{{ x }}{{ loop.index }}{{ '-' if not loop.last }}{% endfor %}",
    "{{ 'a b'.split() | join('_') }}",
    "{% from 'lights.jinja' import lit, prefix as p %}{{ p }}{{ lit('b', 'off') }}",
    "{% import 'lights.jinja' as m %}{{ m.both('a', 'b') == m.both('a') }}",
    "{% set outer = 1 %}{% from 'lights.jinja' import sees %}{{ sees() }}",
    "{% from 'more/sums.jinja' import at_most as f %}{{ f(3) | int > 3 }}",
    (
        "{% from 'more/sums.jinja' import at_most %}"
        "{{ at_most(states('sensor.x') | int(0), 5) | int(0) }}"
    ),
    "{{ states('input_select.mode') | slugify }}",
    "{{ states('input_select.mode') | regex_replace('[aeiou]', '_') }}",
    "{{ states('light.' ~ ('a' if is_state('light.b', 'on') else 'b')) }}",
    "{{ states('sensor.' ~ states('light.b') | replace('on', 'x')) == '5' }}",
    "{{ ['a', 'b', 'c'][states('sensor.x') | int(0)] | default('none') }}",
    "{{ states('sensor.x') | float(0) | clamp(1, 5.5) }}",
    "{{ ('{\"a\": [1, 2]}' | from_json).a | reverse | list }}",
    "{{ 'ff' | int(0, 16) + (sqrt(16) | int) + bitwise_and(6, 3) + (pi | int) }}",
    "{{ [3, 1, 2] | difference([2]) | sort(reverse=true) }}",
    "{{ 'light.hall'.removeprefix('light.') | title }}",
    "{{ dict({'a': 1}, **{'b': states('light.b')}).b }}",
    "{{ dict(zip(['a', 'b'], [states('light.a'), 2])).a }}",
    "{{ [{'a': 1}, {}] | map(attribute='a', default=7) | list }}",
    "{{ 'a1b22' | regex_findall_index('[0-9]+', 1) }}",
    "{{ (['light.a', 'light.b'] | select('is_state', 'on') | list)[0] | default('') }}",
    (
        "{{ ['sensor.x', 'sensor.y'] | map('states') | select('is_number') "
        "| map('float', default=0) | max | default(-9) }}"
    ),
    "{{ states('no id') }} {{ is_state('', 'on') }} {{ state_attr('a.b.c', 'd') }}",
    "{{ states.light.a.level is defined }}",
    "{{ now().time().hour }}:{{ now().time().minute }}",
    "{{ now().time().strftime('%R') < '07:30' }}",
    "{{ (states('sensor.x') | int(0) * 1800) | timestamp_custom('%d %H:%M', false) }}",
    "{{ as_timestamp(state_attr('light.a', 'last') | default(0, true), 1) > 1 }}",
    "{{ as_timestamp('never', 7) }}",
    "{{ now().date() }} {{ (now() + timedelta(days=1)).date().isoformat() }}",
    "{{ (now() + timedelta(hours=6)).date() == now().date() }}",
    "{{ (now().date() - as_local(states.light.a.last_changed).date()).days }}",
    "{{ as_local(states.light.a.last_changed).hour }}",
    "{{ (now() - timedelta(hours=30)).weekday() }} {{ now().second }}",
    "{{ now().isocalendar()[1] }} {{ now().timetuple().tm_yday }}",
    "{{ as_timestamp(states.light.b.last_changed) | timestamp_custom('%a %H:%M') }}",
    "{{ now().date() < now() }}",
    "{{ strptime('2027-06-20', '%Y-%m-%d').date() > now().date() }}",
    "{{ strptime('2027-06-20', '%Y-%m-%d') > now() }}",
    "{{ strptime('2027-06-20', '%Y-%m-%d') > now().replace(tzinfo=None) }}",
    "{{ strptime(states('input_datetime.wake'), '%H:%M:%S').hour }}",
    "{{ strptime(states('sensor.words'), '%H', 'never') is string }}",
    "{{ 'light.%s' % 'a' }}",
    "{{ '{}_{}'.format('a', states('light.b')) }}",
    "['light.a', 'light.{{ 'b' }}']",
    "{{ ['light.a', 'light.b'] | reject('is_state', 'on') | first | default('none') }}",
    (
        "{% set ns = namespace(on=0, found=[]) %}"
        "{% for light in expand('group.lights') if light.state == 'on' %}"
        "{% set ns.on = ns.on + 1 %}{% set ns.found = ns.found + [light.entity_id] %}"
        "{% endfor %}{{ ns.on == 2 or 'light.a' in ns.found }}"
    ),
]


def random_test(random, depth=2):
    def number():
        one, other = (f"({random.choice(NUMBERS)})" for _ in range(2))
        constant = random.choice(("2", "5", "0.5"))
        return random.choice(
            (one, one, f"{one} - {other}", f"{one} * {constant}", f"{constant} - {one}")
        )

    if depth and random.random() < 0.6:
        a, b, c = (f"({random_test(random, depth - 1)})" for _ in range(3))
        return random.choice(
            (f"{a} and {b}", f"{a} or {b}", f"not {a}", f"{a} if {b} else {c}")
        )
    relation = random.choice(("<", "<=", "==", "!=", ">", ">="))
    return random.choice(
        (
            random.choice(TESTS),
            f"{number()} {relation} {random.choice((0, 1, 5, 5.5, 6, -2, 20.2))}",
            f"{number()} {relation} {number()}",
            f"({random.choice(TEXTS)}) {random.choice(('==', '!='))} 'on'",
            f"({random.choice(TEXTS)}) not in ['off', 'Sat', 'living room', 'unknown']",
        )
    )


def rendered(template, **options):
    try:
        return template.async_render(**options)
    except TemplateError:
        return None


@pytest.fixture
def moments(hass, freezer):
    TemplateEnvironment(hass).loader.sources = MODULES

    def each(count):
        random = Random(1)
        hass.states.async_set(
            "group.lights", "on", {"entity_id": GROUPS["group.lights"]}
        )
        for _ in range(count):
            shuffle(hass, freezer, random)
            yield Snapshot(hass)

    return each


def compiled(hass, sources, translate):
    cases = [(s, Template(s, hass), translate(s, SCOPE)) for s in sources]
    assert [source for source, _, formula in cases if not is_modelled(formula)] == []
    return cases


async def test_conditions_agree_with_home_assistant(hass, moments):
    random = Random(2)
    expressions = [*TESTS, *(random_test(random) for _ in range(300))]
    sources = [*TEMPLATES, *(f"{{{{ {e} }}}}" for e in expressions)]
    cases = compiled(hass, sources, translate_test)
    for world in moments(30):
        for source, template, formula in cases:
            text = rendered(template, parse_result=False)
            expected = None if text is None else text.lower() == "true"
            assert world.value(formula) == expected, source


async def test_triggers_read_templates_more_leniently(hass, moments):
    sources = [*TEMPLATES, *(f"{{{{ {e} }}}}" for e in NUMBERS + TEXTS)]
    cases = compiled(hass, sources, lambda *a: translate_test(*a, lenient=True))
    for world in moments(20):
        for source, template, formula in cases:
            expected = result_as_boolean(rendered(template))
            assert bool(world.value(formula)) == expected, source


async def test_variables_hold_what_home_assistant_parses(hass, moments):
    uses = ("v == 5", "v == 'on'", "v is none", "v | float(1) > 4", "v in [6, 'off']")
    definitions = [f"{{{{ {e} }}}}" for e in (*NUMBERS, *TEXTS, "states('sensor.x')")]
    cases = []
    for definition in TEMPLATES + definitions:
        scope = SCOPE.with_variables({"v": translate_data(definition, SCOPE)})
        for use in uses:
            source = f"{{{{ {use} }}}}"
            formula = translate_test(source, scope)
            cases.append((Template(definition, hass), Template(source, hass), formula))
    for world in moments(15):
        for definition, use, formula in cases:
            try:
                variables = {"v": definition.async_render()}
            except TemplateError:
                continue
            expected = rendered(use, variables=variables)
            assert world.value(formula) == expected, (definition, use)


async def test_values_agree_with_home_assistant(hass, moments):
    sources = [*TEMPLATES, *(f"{{{{ {e} }}}}" for e in NUMBERS + TEXTS)]
    cases = compiled(hass, sources, translate_value)
    for world in moments(20):
        for source, template, formula in cases:
            assert world.value(formula) == plain(rendered(template)), source
