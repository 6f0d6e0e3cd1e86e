name: Away mode when nobody is home
description: A dropdown that offers Home and Away still says Home while everybody is out.
sets:
  modes:
    domain: input_select
  people:
    domain: person
  presence_sensors: !include parts/guest_sensors.yaml
needs:
  modes: dropdown helpers
policy:
  forall:
    mode: modes
  when:
    - "'Away' in mode.attributes.options or 'away' in mode.attributes.options"
    - !include parts/nobody_home.yaml
  never: mode.state in ('Home', 'home')
  for: "00:15:00"
  clear_when:
    or:
      - mode.state not in ('Home', 'home')
      - !include parts/somebody_home.yaml
  message: "{{ mode.name }} says {{ mode.state }} and nobody is home"
