# Two people share an office. One likes fresh air, the other likes it cool.
# Each automation is sensible. Together they cool the street.

homeassistant:
  name: Office
  country: NL
  unit_system: metric
  packages:
    devices: !include devices.yaml

history:
logbook:

automation: !include automations.yaml

house_rules:
  policies:
    - id: window_vs_cooling
      name: No cooling with a window open
      forall:
        window:
          domain: cover
          device_class: window
        ac:
          domain: climate
      never: window.state == 'open' and ac.state == 'cool'
      message: "{{ window.name }} is open while {{ ac.name }} is cooling"
