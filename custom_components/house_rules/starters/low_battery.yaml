name: No low batteries
description: A battery needs replacing. Those that are recharged are left out.
parameters:
  below: 15
units:
  below: "%"
sets:
  batteries:
    domain: [sensor, binary_sensor]
    device_class: battery
    exclude:
      - integration: [battery_notes, group, icloud, min_max, mobile_app]
      - !include parts/vehicles.yaml
  # What only a device with a charger has: a phone, a robot, a car or a home battery.
  signs_of_charging:
    optional: true
    exclude: # Leaving out all but these two sets joins them.
      exclude:
        - domain: [device_tracker, lawn_mower, vacuum]
        - device_class: [battery_charging, energy_storage, power]
policy:
  forall:
    battery: batteries
  when:
    not:
      exists:
        sign: signs_of_charging
      holds: >-
        battery.device is defined and sign.device is defined
        and sign.device == battery.device
  # Devices on mains power often say exactly 0.
  never: battery.state == 'on' or 0 < battery.value | float(100) < below
  # A cold night lowers the reading.
  for: "12:00:00"
  clear_when: battery.state != 'on' and battery.value | float(100) >= [below + 10, 100] | min
  message: "{{ battery.name }} is low"
