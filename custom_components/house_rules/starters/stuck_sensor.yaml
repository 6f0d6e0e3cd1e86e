name: Sensors keep reporting
description: A thermometer or humidity sensor has been unavailable, or stuck, for a day.
sets:
  sensors:
    domain: sensor
    device_class: [temperature, humidity]
    exclude:
      - category: [config, diagnostic]
      - !include parts/vehicles.yaml
      # Helpers only repeat what another sensor says.
      - integration: [derivative, filter, group, min_max, statistics, template]
      # A forecast may stay the same, and these others are switched off between uses.
      - integration: [accuweather, met, nws, openweathermap, pirateweather, tomorrowio]
      - integration: [bambu_lab, meater, moonraker, octoprint, prusalink]
  controls:
    domain: [climate, humidifier, water_heater]
    optional: true
needs:
  sensors: temperature or humidity sensors
policy:
  forall:
    sensor: sensors
  variables:
    on_device: sensor.device is defined
  when:
    not:
      # The sensors of a thermostat or a boiler include its set points.
      - exists:
          control: controls
        holds: on_device and control.device is defined and control.device == sensor.device
      # The first sensor of a device speaks for it.
      - exists:
          other: sensors
        holds:
          - &same_device on_device and other.device is defined and other.device == sensor.device
          - other.entity_id < sensor.entity_id
  never:
    # Any sensor that moves shows that its device works.
    - not:
        exists:
          other: sensors
        holds:
          - *same_device
          - other.state is defined and now() - other.last_changed < timedelta(hours=1)
    - or:
        - sensor.state == 'unavailable'
        - and:
            - sensor.state is defined and now() - sensor.last_changed >= timedelta(hours=1)
            # On its own, a round number may be a setting, or come from a coarse sensor.
            - or:
                - sensor.state | float(0) % 0.5 != 0
                - exists:
                    other: sensors
                  holds: [*same_device, other != sensor]
  for: "24:00:00"
  severity: info
  message: >-
    {{ sensor.name }} has {{ 'not been reachable' if sensor.value is none else
    'shown the same reading' }} for a day, so check its battery
