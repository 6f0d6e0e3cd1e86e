name: Lights off in empty rooms
description: A light is on in an area whose presence sensors see nobody.
sets:
  lights: !include parts/lights.yaml
  presence_sensors: !include parts/presence_sensors.yaml
  occupancy_sensors:
    domain: binary_sensor
    device_class: [occupancy, presence]
    exclude:
      integration: mobile_app
policy:
  forall:
    light: lights
  when:
    # A motion sensor alone misses somebody who sits still.
    - exists:
        sensor: occupancy_sensors
      holds: sensor.area == light.area
    - forall:
        sensor: presence_sensors
      holds:
        if: sensor.area is defined and sensor.area == light.area
        then: sensor.state == 'off'
  never: light.state == 'on'
  for: "00:30:00"
  severity: info
  message: "{{ light.name }} is on in an empty room"
