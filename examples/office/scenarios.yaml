# house-rules test examples/office examples/office/scenarios.yaml
# The second scenario fails, as the two automations break the policy together.

- name: One person comes and goes
  time: "09:00"
  start:
    sensor.office_temperature: 26
    climate.air_conditioner:
      state: "off"
      temperature: 22
  models:
    - model: temperature
      entity_id: sensor.office_temperature
      outside: 30
      heaters:
        - entity_id: climate.air_conditioner
          rate: 4
  steps:
    - set:
        input_boolean.door_desk_occupied: "on"
    - at: "12:00"
      expect:
        condition: numeric_state
        entity_id: sensor.office_temperature
        below: 22.5
    - set:
        input_boolean.door_desk_occupied: "off"
  settle: false
  expect:
    climate.air_conditioner: "off"
  never:
    cover.office_window: open

- name: Both desks are taken
  steps:
    - set:
        input_boolean.window_desk_occupied: "on"
    - delay: "00:10:00"
      set:
        input_boolean.door_desk_occupied: "on"
