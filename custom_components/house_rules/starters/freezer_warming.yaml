name: Freezers stay cold
description: A freezer is too warm, or is warming towards that, for longer than a defrost.
parameters:
  above: { °C: -12, °F: 10 }
  rise: { °C: 3, °F: 5 }
sets:
  # Nothing else tells a freezer from a winter.
  freezers:
    domain: sensor
    device_class: temperature
    label: freezer
    exclude: !include parts/not_fixtures.yaml
needs:
  freezers: temperature sensors that you have given the label Freezer
policy:
  forall:
    freezer: freezers
  always:
    - freezer.value <= above
    # Far below the limit, a rise is only the end of fast freezing.
    - if: freezer.value > above - rise
      then:
        change: freezer.value
        within: "03:00:00"
        at_most: rise
  for: "01:00:00"
  clear_when: freezer.value <= above - 1
  message: "{{ freezer.name }} has warmed to {{ freezer.value | round(1) }}°"
