import pytest
import yaml

from custom_components.house_rules.model.credentials import credentials_in


def found_in(text):
    return credentials_in(yaml.safe_load(text), {"input_text.word"})


@pytest.mark.parametrize(
    "text",
    [
        "data: {usercode: 4711}",
        "variables: {alarm_code: '4711'}",
        "variables: {codes: {guest: 4711}}",
        "variables: {pins: [4711]}",
        "data: {apiKey: '4711'}",
        "data: {code: \"{{ 4711 if x else states('input_text.c') }}\"}",
        "if: \"{{ trigger.event.data.code == '4711' }}\"",
        "if: \"{{ trigger.event.data['pin'] | int(0) in [4711] }}\"",
        "if: \"{{ states('input_text.word') != '4711' }}\"",
        "if: \"{{ states.input_text.word.state == '4711' }}\"",
        "if: {condition: state, entity_id: [input_text.word], state: '4711'}",
        "entities: {input_text.word: {state: '4711'}}",
        'payload: \'{"user": "guest", "password": "4711", "room": "hall"}\'',
        "url: http://cam/snap?size=large&token=4711",
        "url: rtsp://admin:4711@cam/live",
    ],
)
def test_a_credential_is_found(text):
    assert found_in(text) == {"4711"}


def test_a_password_may_look_like_an_entity_id():
    assert found_in("password: correct.horse") == {"correct.horse"}


@pytest.mark.parametrize(
    "text",
    [
        "data: {pin: 4, code_slot: 1000, zip_code: 90210, spin: 1200}",
        "event_data: {code: unlock}",
        "variables: {code: input_text.code}",
        "data: {code: \"{{ states('input_text.code_1') }}\"}",
        "if: \"{{ is_state('sensor.code', 'ready') }}\"",
        "if: \"{{ states('sensor.token') == 'ready' }}\"",
        "if: \"{{ state_attr('input_text.word', 'pattern') }}\"",
        "if: {condition: state, entity_id: input_text.plain, state: hello}",
    ],
)
def test_other_values_are_left_alone(text):
    assert found_in(text) == set()
