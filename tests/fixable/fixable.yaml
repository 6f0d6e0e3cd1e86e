script: !include scripts.yaml

input_boolean:
  guests:

template:
  - switch:
      - {name: Porch light, turn_on: [], turn_off: []}
      - {name: Pump, turn_on: [], turn_off: []}
      - {name: Fountain, turn_on: [], turn_off: []}
      - {name: Chime, turn_on: [], turn_off: []}
      - {name: Sign, turn_on: [], turn_off: []}
      - {name: Towel rail, turn_on: [], turn_off: []}
      - {name: Heater, turn_on: [], turn_off: []}
      - {name: Cooler, turn_on: [], turn_off: []}
      - {name: Sprinkler, turn_on: [], turn_off: []}
      - {name: Boiler, turn_on: [], turn_off: []}
      - {name: Mains, turn_on: [], turn_off: []}
      - {name: Relay A, turn_on: [], turn_off: []}
      - {name: Relay B, turn_on: [], turn_off: []}
  - light:
      - {name: Reading lamp, turn_on: [], turn_off: [], set_level: []}
  - binary_sensor:
      - {name: Sink leak, device_class: moisture, state: "{{ now().year < 2000 }}"}
      - {name: Bath leak, device_class: moisture, state: "{{ now().year < 2000 }}"}
      - {name: Fumes, device_class: gas, state: "{{ now().year < 2000 }}"}

# These are for the diagrams, and the editor cannot save them.
automation:
  - id: bright_id
    alias: In the evening, when somebody sits down in the armchair by the window, full
    triggers: {trigger: event, event_type: seated}
    conditions: {condition: time, after: "18:00:00"}
    actions: {action: light.turn_on, entity_id: light.reading_lamp, data: {brightness_pct: 100}}
  - id: dim_id
    alias: In the evening, when somebody sits down in the armchair by the window, dim
    triggers: {trigger: event, event_type: seated}
    actions: {action: light.turn_on, entity_id: light.reading_lamp, data: {brightness_pct: 20}}
  - alias: Relay 1
    triggers: {trigger: state, entity_id: switch.relay_a, to: "on"}
    actions: {action: switch.turn_on, entity_id: switch.relay_b}
  - alias: Relay 2
    triggers: {trigger: state, entity_id: switch.relay_b, to: "on"}
    actions: {action: switch.turn_off, entity_id: switch.relay_a}
  - alias: Relay 3
    triggers: {trigger: state, entity_id: switch.relay_a, to: "off"}
    actions: {action: switch.turn_off, entity_id: switch.relay_b}
  - alias: Relay 4
    triggers: {trigger: state, entity_id: switch.relay_b, to: "off"}
    actions: {action: switch.turn_on, entity_id: switch.relay_a}

house_rules:
  policies:
    - id: leaks
      name: Mains off on a leak
      for: 60
      never: >-
        (is_state('binary_sensor.sink_leak', 'on') or is_state('binary_sensor.bath_leak', 'on'))
        and is_state('switch.mains', 'on')
    - id: fumes
      name: Boiler off on fumes
      severity: critical
      for: 60
      never: is_state('binary_sensor.fumes', 'on') and is_state('switch.boiler', 'on')
    - id: heat_or_cool
      name: Heat or cool
      never: is_state('switch.heater', 'on') and is_state('switch.cooler', 'on')
