name: No frost indoors
description: A thermostat finds its room close to freezing.
parameters:
  below: { °C: 4, °F: 39 } # just under what frost protection keeps a room at
sets:
  thermometers: !include parts/room_thermostats.yaml
needs:
  thermometers: room thermostats
policy:
  forall:
    thermometer: thermometers
  when: !include parts/has_a_reading.yaml
  never: thermometer.value | float(thermometer.attributes.current_temperature) < below
  for: "00:30:00"
  clear_when: >-
    thermometer.value | float(thermometer.attributes.current_temperature) >= below + 2
  message: >-
    {{ thermometer.name }} reads
    {{ thermometer.attributes.current_temperature | default(thermometer.value) | round(1) }}°,
    so pipes may freeze
