house_rules:
  policies:
    - id: either
      always: is_state('switch.heater', 'on') or is_state('switch.chiller', 'on')
    - id: no_heat
      never: is_state('switch.heater', 'on')
    - id: no_chill
      never: is_state('switch.chiller', 'on')
automation:
  - id: heat
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - action: switch.turn_on
        target:
          entity_id: switch.heater
