name: Lights off when nobody is home
description: A light is on by day while everybody is out.
parameters:
  # After dark, porch lights and lights that feign presence are meant to be on.
  after_dark: false
sets:
  lights: !include parts/lights.yaml
  people:
    domain: person
  presence_sensors: !include parts/guest_sensors.yaml
policy:
  forall:
    light: lights
  when:
    - !include parts/nobody_home.yaml
    - or:
        - after_dark
        - condition: sun
          after: sunrise
          after_offset: "01:00:00"
          before: sunset
          before_offset: "-01:00:00"
  never: light.state == 'on'
  for: "00:30:00"
  clear_when:
    or:
      - light.state == 'off'
      - !include parts/somebody_home.yaml
  message: "{{ light.name }} is on and nobody is home"
