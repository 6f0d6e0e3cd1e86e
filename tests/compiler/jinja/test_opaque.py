"""What is not understood stays small, canonical, and safe to look at."""

from random import Random

import pytest
from homeassistant.helpers.template import Template, TemplateEnvironment

from custom_components.house_rules.compiler.jinja import vocabulary
from custom_components.house_rules.compiler.jinja.scope import Scope
from custom_components.house_rules.compiler.jinja.templates import (
    translate_test,
    translate_value,
)
from custom_components.house_rules.logic.formula import Formula, Opaque, walk
from custom_components.house_rules.model.inventory import Inventory

from .home import shuffle
from .test_templates import random_test, rendered

SCOPE = Scope(Inventory())


def opaque_in(source, scope=SCOPE):
    return [n for n in walk(translate_test(source, scope)) if isinstance(n, Opaque)]


def test_only_the_part_that_is_not_understood_is_opaque():
    (part,) = opaque_in("{{ is_state('light.a', 'on') and distance('person.p') > 5 }}")
    assert part.source == "{{ distance('person.p') }}"


def test_equal_parts_are_one_unknown_however_they_are_written():
    scope = SCOPE.with_variables({"who": "person.p"})
    assert (
        opaque_in('{{distance( "person.p" )>5}}')
        == opaque_in("{{ distance(who) < 2 }}", scope)
        == opaque_in("{% set p = 'person.' ~ 'p' %}{{ distance(p) < 2 }}")
    )


def test_an_unknown_function_is_opaque_since_an_integration_may_add_it():
    assert opaque_in("{{ added_by_hacs('light.a') }}", SCOPE)


def test_parts_that_differ_in_a_variable_are_different_unknowns():
    one, other = (
        opaque_in(
            "{{ text is match('a+b') }}",
            SCOPE.with_variables(
                {"text": translate_value(f"{{{{ states('{entity}') }}}}", SCOPE)}
            ),
        )
        for entity in ("sensor.x", "sensor.y")
    )
    assert one != other


async def test_an_opaque_source_means_what_was_written(hass, freezer):
    random = Random(4)
    for _ in range(60):
        shuffle(hass, freezer, random)
        source = f"{{{{ [{random_test(random)}, -1, {{'a': (1,)}}] | to_json }}}}"
        written, respelled = source, translate_value(source, SCOPE).source
        assert rendered(Template(respelled, hass)) == rendered(Template(written, hass))


@pytest.mark.parametrize(
    "source",
    [
        "{{ 9**9**9 }}",
        "{{ 'a' * 10**9 }}",
        "{{ range(10**12) | list }}",
        "{{ '%999999999s' % 'a' }}",
        "{{ 1 | round(10**9) }}",
        "{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}",
        "{{ " + " + ".join(["states('sensor.x') | float"] * 3000) + " > 1 }}",
        "{% set a = 'ab' %}" + "{% set a = a ~ a %}" * 200 + "{{ a }}",
        "{% set a = 3 %}" + "{% set a = a * a %}" * 200 + "{{ a }}",
        "{% set a = [1] %}" + "{% set a = [a, a] %}" * 200 + "{{ a }}",
        "{% set a = states('sensor.x') | float %}"
        + "{% set a = a * a + a %}" * 200
        + "{{ a > 1 }}",
        "{% for i in range(999) %}" * 4 + "{{ i }}" + "{% endfor %}" * 4,
        "{% for i in range(999) %}" * 3 + "{% endfor %}" * 3,
        "".join(
            f"{{% if is_state('light.l{i}', 'on') %}}{i}{{% endif %}}"
            for i in range(200)
        ),
    ],
    ids=lambda source: source[:40],
)
@pytest.mark.parametrize("policy", [True, False])
def test_the_work_is_bounded(source, policy):
    assert isinstance(translate_test(source, Scope(Inventory(), policy)), Formula)


async def test_the_vocabulary_is_that_of_a_running_instance(hass):
    environment = TemplateEnvironment(hass)
    assert set(environment.globals) == vocabulary.GLOBALS
    assert set(environment.filters) == vocabulary.FILTERS
    assert set(environment.tests) == vocabulary.TESTS
