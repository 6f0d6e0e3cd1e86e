name: Occupied rooms are comfortable
description: A thermostat finds its area too cold or too warm while somebody is there.
parameters:
  below: { °C: 16, °F: 61 }
  above: { °C: 28, °F: 82 }
sets:
  thermometers: !include parts/room_thermostats.yaml
  presence_sensors: !include parts/presence_sensors.yaml
needs:
  thermometers: room thermostats
policy:
  forall:
    thermometer: thermometers
  when:
    - !include parts/has_a_reading.yaml
    - was:
        exists:
          sensor: presence_sensors
        holds: sensor.area == thermometer.area and sensor.state == 'on'
      within: "00:10:00"
  always: >-
    below <= thermometer.value | float(thermometer.attributes.current_temperature) <= above
  for: "00:30:00"
  clear_when: >-
    below + 0.5
    <= thermometer.value | float(thermometer.attributes.current_temperature)
    <= above - 0.5
  message: >-
    {{ thermometer.name }} reads
    {{ thermometer.attributes.current_temperature | default(thermometer.value) | round(1) }}°
    while somebody is there
