name: Curtains and windows closed for the projector
description: A curtain, a blind or a window is open while a projector in its area is on.
sets:
  projectors:
    domain: media_player
    device_class: projector
  openings:
    domain: [cover, binary_sensor]
    device_class: [blind, curtain, shade, shutter, window]
    exclude: !include parts/not_fixtures.yaml
needs:
  openings: curtains, blinds or windows
policy:
  forall:
    projector: projectors
    opening: openings
  when: projector.area == opening.area
  never:
    - projector.state in ('on', 'playing')
    - opening.state in ('open', 'on')
  for: "00:05:00"
  severity: info
  message: "{{ opening.name }} is open while {{ projector.name }} is on"
