# Simulated hardware, so that the office runs anywhere.

input_boolean:
  window_desk_occupied:
    name: Window desk occupied
    icon: mdi:desk
  door_desk_occupied:
    name: Door desk occupied
    icon: mdi:desk
  window_motor:
    name: Window motor
  compressor:
    name: Compressor
  sunshine:
    name: Sunshine
    icon: mdi:weather-sunny
  blind:
    name: Blind
    icon: mdi:roller-shade

template:
  - cover:
      - name: Office window
        unique_id: office_window
        device_class: window
        state: "{{ 'open' if is_state('input_boolean.window_motor', 'on') else 'closed' }}"
        open_cover:
          - action: input_boolean.turn_on
            target:
              entity_id: input_boolean.window_motor
        close_cover:
          - action: input_boolean.turn_off
            target:
              entity_id: input_boolean.window_motor
  - binary_sensor:
      - name: Glare
        unique_id: glare
        state: "{{ is_state('input_boolean.sunshine', 'on') and is_state('input_boolean.blind', 'off') }}"
      - name: Gloom
        unique_id: gloom
        state: "{{ is_state('input_boolean.blind', 'on') }}"
  - sensor:
      - name: Office temperature
        unique_id: office_temperature
        device_class: temperature
        unit_of_measurement: °C
        state: "26"

climate:
  - platform: generic_thermostat
    name: Air conditioner
    unique_id: air_conditioner
    ac_mode: true
    heater: input_boolean.compressor
    target_sensor: sensor.office_temperature
    target_temp: 22
    initial_hvac_mode: "off"
