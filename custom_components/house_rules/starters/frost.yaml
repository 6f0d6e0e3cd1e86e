name: No frost indoors
description: A thermostat finds its room close to freezing.
parameters:
  below: { °C: 4, °F: 39 } # just under what frost protection keeps a room at
sets:
  thermometers: !include parts/thermostats.yaml
policy:
  forall:
    thermometer: thermometers
  when: !include parts/measures_a_room.yaml
  never: thermometer.value | float(thermometer.attributes.current_temperature) < below
  for: "00:30:00"
  clear_when: >-
    thermometer.value | float(thermometer.attributes.current_temperature) >= below + 2
  message: >-
    {{ thermometer.name }} reads
    {{ thermometer.attributes.current_temperature | default(thermometer.value) }}°,
    so pipes may freeze
