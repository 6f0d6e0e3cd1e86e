house_rules:
  policies:
    - id: not_both
      never: is_state('switch.heater', 'on') and is_state('switch.chiller', 'on')
      for: 00:02:00
automation:
  - id: both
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
  - id: limit
    triggers:
      - trigger: state
        entity_id: switch.chiller
        to: 'on'
        for: 00:05:00
    actions:
      - action: switch.turn_off
        target:
          entity_id: switch.heater
