name: No heating or cooling with a window open
description: A thermostat heats or cools while a window in its area is open.
sets:
  windows: !include parts/windows.yaml
  thermostats: !include parts/thermostats.yaml
policy:
  forall:
    window: windows
    thermostat: thermostats
  when: window.area == thermostat.area
  never:
    - window.state == 'on'
    - thermostat.state not in ('off', 'fan_only')
    # One that has noticed the window by itself is idle.
    - >-
      thermostat.attributes.hvac_action | default(thermostat.state)
      in ('heating', 'cooling', 'heat', 'cool', 'heat_cool')
  for: "00:05:00"
  # A thermostat that cycles makes one episode.
  clear_when: window.state == 'off' or thermostat.state in ('off', 'fan_only')
  message: "{{ window.name }} is open while {{ thermostat.name }} is running"
