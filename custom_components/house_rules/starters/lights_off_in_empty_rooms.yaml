name: Lights off in empty rooms
description: A light is on in an area whose presence sensors see nobody.
sets:
  lights: !include parts/lights.yaml
  presence_sensors: !include parts/presence_sensors.yaml
policy:
  forall:
    light: lights
  when:
    # A motion sensor alone misses somebody who sits still.
    - exists:
        sensor: presence_sensors
      holds: >-
        sensor.area == light.area
        and sensor.attributes.device_class in ('occupancy', 'presence')
    - forall:
        sensor: presence_sensors
      holds:
        if: sensor.area is defined and sensor.area == light.area
        then: sensor.state == 'off'
  never: light.state == 'on'
  for: "00:30:00"
  severity: info
  message: "{{ light.name }} is on in an empty room"
