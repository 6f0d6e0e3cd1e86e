name: A leak closes the valve
description: A leak sensor is wet, and a water valve stays open.
sets:
  leak_sensors: !include parts/leak_sensors.yaml
  valves:
    domain: valve
    device_class: water
    exclude:
      - integration: group
      - !include parts/garden.yaml
policy:
  forall:
    leak: leak_sensors
    valve: valves
  when: leak.state == 'on'
  never: valve.state == 'open'
  for: "00:01:00"
  severity: critical
  message: "{{ leak.name }} is wet and {{ valve.name }} is still open"
