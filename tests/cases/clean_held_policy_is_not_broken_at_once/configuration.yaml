house_rules:
  policies:
    - id: short
      never:
        held: is_state('switch.heater', 'on')
        for: 01:00:00
automation:
  - id: heat
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    conditions:
      - condition: state
        entity_id: switch.heater
        state: 'off'
    actions:
      - action: switch.turn_on
        target:
          entity_id: switch.heater
      - delay: 00:59:00
      - action: switch.turn_off
        target:
          entity_id: switch.heater
