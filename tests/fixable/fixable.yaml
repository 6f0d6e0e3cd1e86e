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
  - binary_sensor:
      - {name: Sink leak, device_class: moisture, state: "{{ now().year < 2000 }}"}
      - {name: Bath leak, device_class: moisture, state: "{{ now().year < 2000 }}"}
      - {name: Fumes, device_class: gas, state: "{{ now().year < 2000 }}"}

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
