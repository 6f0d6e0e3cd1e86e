house_rules:
  policies:
    - id: circuit
      always:
        sum:
          load:
            domain: switch
        of: 2000 if load.state == 'on' else 0
        at_most: 3000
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
  - id: chill
    triggers:
      - trigger: numeric_state
        entity_id: sensor.temperature
        above: 26
    actions:
      - action: switch.turn_on
        target:
          entity_id: switch.chiller
