house_rules:
  policies:
    - id: dark_while_airing
      never: is_state('switch.fan', 'on') and is_state('light.attic', 'on')
    - id: air_while_lit
      never: is_state('switch.fan', 'off') and is_state('light.attic', 'on')
automation:
  - id: light_up
    triggers:
      - trigger: state
        entity_id: switch.fan
        to: 'on'
    actions:
      - action: light.turn_on
        target:
          entity_id: light.attic
  - id: stop_airing
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'off'
    conditions:
      - condition: state
        entity_id: switch.fan
        state: 'on'
    actions:
      - action: switch.turn_off
        target:
          entity_id: switch.fan
