name: No water leak
description: A leak sensor is wet.
sets:
  leak_sensors: !include parts/leak_sensors.yaml
policy:
  forall:
    leak: leak_sensors
  never: leak.state == 'on'
  severity: critical
  message: "{{ leak.name }} is wet"
