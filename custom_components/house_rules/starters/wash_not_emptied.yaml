name: The wash is taken out
description: A washing machine has finished, and its door has not been opened.
parameters:
  washing: 100
  idle: 10
units:
  washing: W
  idle: W
sets:
  meters:
    domain: sensor
    device_class: power
    label: washing_machine
  doors:
    domain: binary_sensor
    device_class: [door, opening, window]
    label: washing_machine
needs:
  meters: power sensors that you have given the label Washing machine
  doors: door sensors that you have given the label Washing machine
policy:
  forall:
    meter: meters
  variables:
    watts: meter.value * (1000 if meter.unit | default('W') == 'kW' else 1)
  never:
    - &loaded
      after: watts > washing
      until:
        exists:
          door: doors
        holds: door.state == 'on'
    # A mean passes over the turns that keep a finished wash from creasing.
    - mean: watts
      within: "00:15:00"
      at_most: idle
  # That is longer than a soak.
  for: "01:00:00"
  clear_when:
    not: *loaded
  severity: info
  message: The wash has finished, and is still in the machine
