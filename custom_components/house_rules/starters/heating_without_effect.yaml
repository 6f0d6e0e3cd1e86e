name: Heating warms the room
description: A thermostat has heated a cold room for hours, and it is no warmer.
parameters:
  below: { °C: 21, °F: 70 }
  short_by: { °C: 2, °F: 4 }
sets:
  thermostats: !include parts/room_thermostats.yaml
needs:
  thermostats: room thermostats
policy:
  forall:
    thermostat: thermostats
  variables:
    reading: thermostat.attributes.current_temperature
    target: >-
      thermostat.attributes.temperature
      if thermostat.state == 'heat' or thermostat.attributes.temperature is defined
      else thermostat.attributes.target_temp_low
    # Near its target, heating only has to hold the temperature. A warm room is far from
    # its target when somebody turns the thermostat right up to keep a valve open.
    struggling: >-
      thermostat.attributes.hvac_action | default(thermostat.state) in ('heating', 'heat')
      and reading != 0 and reading < below and target - reading >= short_by
  when: struggling
  never:
    change: reading
    within: "02:00:00"
    at_most: 0
  # A heated floor is slow, and a thermostat may show only whole degrees.
  for: "02:30:00"
  clear_when: not struggling
  message: "{{ thermostat.name }} has been heating for hours, and the room is no warmer"
