house_rules:
  policies:
    - id: not_both
      never: is_state('switch.heater', 'on') and is_state('switch.chiller', 'on')
automation:
  - id: swap
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - action: switch.turn_on
        target:
          entity_id: switch.heater
      - action: switch.turn_on
        target:
          entity_id: switch.chiller
      - delay: 00:05:00
      - action: switch.turn_off
        target:
          entity_id: switch.heater
