name: Screens off when nobody is home
description: A television or a projector is on while everybody is out.
sets:
  devices:
    domain: media_player
    device_class: [tv, projector]
    exclude: !include parts/not_fixtures.yaml
  people:
    domain: person
  presence_sensors: !include parts/guest_sensors.yaml
needs:
  devices: televisions or projectors
policy:
  forall:
    device: devices
  when: !include parts/nobody_home.yaml
  # Many players are idle or paused while their screen is off.
  never: device.state in ('on', 'playing')
  for: "00:30:00"
  clear_when:
    or:
      - device.state not in ('on', 'playing')
      - !include parts/somebody_home.yaml
  message: "{{ device.name }} is on and nobody is home"
