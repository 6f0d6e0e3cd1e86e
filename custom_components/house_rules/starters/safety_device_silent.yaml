name: Safety devices are reachable
description: A smoke, gas or leak sensor, a siren or an alarm panel is unavailable.
sets:
  devices:
    exclude:
      - exclude: # Leaving out all but these two sets joins them.
          - domain: binary_sensor
            device_class: [carbon_monoxide, gas, moisture, smoke]
          - domain: [alarm_control_panel, siren]
      - category: config
      - integration: group
      - !include parts/garden.yaml
      - !include parts/vehicles.yaml
needs:
  devices: smoke, gas or leak sensors, sirens or alarm panels
policy:
  forall:
    device: devices
  # Many report only when they go off, so neither age nor `unknown` means anything.
  never: device.state == 'unavailable'
  for: "02:00:00"
  message: "{{ device.name }} cannot be reached"
