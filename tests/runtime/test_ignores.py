"""An Ignore hides the fault that the user saw, and no later one with the same id."""

import json

import pytest
from homeassistant.helpers import issue_registry as ir

PORCH = {"light.porch": ("turn_on", "turn_off")}
LOCK = {"lock.door": ("lock", "unlock")}
#: Only the automations decide it.
RACE = "race_5ee01668eaa1"


def racing(entities, *, apart=False, **house_rules):
    """Return two automations that race. `apart` gives each entity its own trigger."""

    def step(entity, side):
        action = f"{entity.partition('.')[0]}.{entities[entity][side]}"
        call = {"action": action, "entity_id": entity}
        return (
            {"if": {"condition": "trigger", "id": entity}, "then": call}
            if apart
            else call
        )

    automations = [
        {
            "id": key,
            "triggers": [
                {"trigger": "event", "event_type": entity, "id": entity}
                for entity in entities
            ],
            "actions": [step(entity, side) for entity in entities],
        }
        for side, key in enumerate("ab")
    ]
    return json.dumps({"automation": automations, "house_rules": house_rules})


async def edit(home, text):
    await home.reload(text, "automation")
    await home.wait(2)


def ignore(home, issue_id=f"conflict_{RACE}"):
    ir.async_ignore_issue(home.hass, "house_rules", issue_id, ignore=True)


def heeded(home):
    return [key for key, issue in home.repairs.items() if not issue.dismissed_version]


@pytest.mark.parametrize("apart", [False, True])
async def test_ignoring_a_light_race_does_not_hide_a_lock_race(home, apart):
    await home.start(racing(PORCH, apart=apart), "automation")
    ignore(home)
    await edit(home, racing(PORCH | LOCK, apart=apart))
    assert heeded(home) == [f"conflict_{RACE}"]
    assert "lock.door" in home.repair_text(f"conflict_{RACE}")
    assert home.sensor("conflicts").state == "1"
    assert "lock.door" in home.conflicts[-1]["entities"]
    assert "house_rules_new_conflicts" in home.notifications

    await edit(home, racing(PORCH, apart=apart))
    assert not heeded(home)
    assert home.sensor("conflicts").state == "0"


async def test_each_ignore_adds_to_the_last_and_outlasts_a_restart(home):
    await home.start(racing(PORCH), "automation")
    ignore(home)
    await home.reboot()
    assert not heeded(home)
    await edit(home, racing(LOCK))
    await home.reboot()
    assert heeded(home)
    ignore(home)
    await home.reboot()
    await edit(home, racing(PORCH | LOCK))
    assert not heeded(home)

    ir.async_ignore_issue(home.hass, "house_rules", f"conflict_{RACE}", ignore=False)
    await edit(home, racing(PORCH))
    assert heeded(home)


async def test_a_stored_ignore_without_subjects_hides_what_is_there(home, hass_storage):
    data = {"ignored": [f"conflict_{RACE}"], "announced": [RACE], "summarised": []}
    hass_storage["house_rules"] = {"version": 1, "key": "house_rules", "data": data}
    fan = {"fan.hall": ("turn_on", "turn_off")}
    await home.start(racing(PORCH | fan), "automation")
    assert (heeded(home), home.conflicts) == ([], [])
    await edit(home, racing(PORCH | fan | LOCK))
    assert heeded(home)


@pytest.mark.parametrize(
    ("written", "hides_lock"), [(RACE, True), (f"{RACE}+light.porch", False)]
)
async def test_an_id_in_yaml_covers_the_subjects_that_it_names(
    home, written, hides_lock
):
    await home.start(racing(PORCH, ignore={"findings": written}), "automation")
    assert not home.repairs
    await edit(home, racing(PORCH | LOCK, ignore={"findings": written}))
    assert bool(home.repairs) != hides_lock


async def test_an_ignored_summary_does_not_hide_a_lock_race(home):
    def with_many_others(entities):
        config = json.loads(racing(entities))
        for number in range(11):
            others = json.loads(racing({f"light.l{number}": PORCH["light.porch"]}))
            for each in others["automation"]:
                config["automation"].append(each | {"id": f"{each['id']}{number}"})
        return json.dumps(config)

    await home.start(with_many_others(PORCH), "automation")
    ignore(home, "conflict_summary")
    await edit(home, with_many_others(PORCH | LOCK))
    assert heeded(home) == [f"conflict_{RACE}"]
