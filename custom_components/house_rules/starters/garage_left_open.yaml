name: Garage not left open
description: A garage door stays open with nobody near it.
sets:
  doors:
    domain: [cover, binary_sensor]
    device_class: [garage, garage_door]
    exclude: !include parts/not_fixtures.yaml
  presence_sensors: !include parts/guest_sensors.yaml
policy:
  forall:
    door: doors
  when:
    not:
      exists:
        sensor: presence_sensors
      holds:
        - door.area is defined and sensor.area is defined and sensor.area == door.area
        - sensor.state | default('off') == 'on'
  never: door.state in ('open', 'on')
  for: "00:30:00"
  clear_when: door.state in ('closed', 'off')
  message: "{{ door.name }} has been left open"
