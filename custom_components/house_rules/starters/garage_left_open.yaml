name: Garage not left open
description: A garage door stays open with nobody near it.
parameters:
  minutes: 30
sets:
  doors:
    domain: [cover, binary_sensor]
    device_class: [garage, garage_door]
    exclude: !include parts/not_fixtures.yaml
  presence_sensors: !include parts/guest_sensors.yaml
needs:
  doors: garage doors
policy:
  forall:
    door: doors
  when:
    not:
      was:
        exists:
          sensor: presence_sensors
        holds:
          - door.area is defined and sensor.area is defined and sensor.area == door.area
          - sensor.state | default('off') == 'on'
      within: "00:10:00"
  # With a `for` instead, analysis would blame every automation that opens the door.
  never: door.state in ('open', 'on') and now() - door.last_changed > timedelta(minutes=minutes)
  clear_when: door.state in ('closed', 'off')
  message: "{{ door.name }} has been left open"
