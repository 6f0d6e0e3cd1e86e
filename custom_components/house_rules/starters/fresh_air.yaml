name: Occupied rooms have fresh air
description: Carbon dioxide is high in an area while somebody is there.
parameters:
  above: 1400
units:
  above: ppm
sets:
  co2_sensors:
    domain: sensor
    device_class: carbon_dioxide
    exclude: !include parts/not_fixtures.yaml
  presence_sensors: !include parts/presence_sensors.yaml
needs:
  co2_sensors: CO₂ sensors
policy:
  forall:
    co2: co2_sensors
  when:
    was:
      exists:
        sensor: presence_sensors
      holds: sensor.area == co2.area and sensor.state == 'on'
    within: "00:10:00"
  never: co2.value > above
  for: "00:15:00"
  clear_when: co2.value <= above * 0.85
  message: "{{ co2.name }} reads {{ co2.state }} ppm, so air the room"
