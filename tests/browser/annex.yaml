# A package for the demo's office: what its one policy does not show, and names with markup.

input_boolean:
  hatch:
    name: <img src=x onerror=alert(1)> hatch
  drill:
    name: Drill
  bell:
    name: Bell
  lamp:
    name: Lamp

input_text:
  probe:
    name: Probe
    initial: "1"

automation:
  - id: lamp_on
    alias: <img src=x onerror=alert(2)> lamp on
    triggers: &bell
      - trigger: state
        entity_id: input_boolean.bell
        to: "on"
    actions:
      - action: input_boolean.turn_on
        target:
          entity_id: input_boolean.lamp
  - id: lamp_off
    alias: Lamp off
    triggers: *bell
    conditions: "{{ has_value('input_boolean.lamp') }}"
    actions:
      - action: input_boolean.turn_off
        target:
          entity_id: input_boolean.lamp
  - id: lottery
    alias: Lottery
    triggers: *bell
    actions:
      - action: "{{ states('input_text.next_action') }}"

notify: []

house_rules:
  notifications:
    snooze_for: 2 hours
  policies:
    - id: hatch
      name: <img src=x onerror=alert(3)> stays shut
      severity: critical
      forall:
        hatch: input_boolean.hatch
      never: hatch.state == 'on'
      message: "<img src=x onerror=alert(4)> {{ hatch.name }} is open"
    - id: drill
      name: Many at once
      forall:
        helper:
          domain: input_boolean
      never: is_state('input_boolean.drill', 'on')
    - id: thermometers_have_rooms
      name: Comfortable in every room
      forall:
        thermometer:
          device_class: temperature
        ac:
          domain: climate
      when: thermometer.area == ac.area
      always: thermometer.value < 28
    - id: probe
      name: The probe reads low
      never: states('input_text.probe') > 5
