name: No heating against cooling
description: One thermostat heats while another in the same area cools.
sets:
  thermostats: !include parts/thermostats.yaml
policy:
  forall:
    heater: thermostats
    cooler: thermostats
  when: heater.area == cooler.area and heater != cooler
  never:
    - heater.state in ('heat', 'heat_cool', 'auto')
    - cooler.state in ('cool', 'heat_cool', 'auto')
    - heater.attributes.hvac_action | default(heater.state) in ('heating', 'heat')
    - cooler.attributes.hvac_action | default(cooler.state) in ('cooling', 'cool')
  for: "00:10:00"
  message: "{{ heater.name }} is heating while {{ cooler.name }} is cooling"
