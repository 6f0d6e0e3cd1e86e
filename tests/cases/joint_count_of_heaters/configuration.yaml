house_rules:
  policies:
    - id: one_heater
      always:
        count:
          heater:
            domain: switch
        holds: heater.state == 'on'
        at_most: 1
automation:
  - id: attic
    triggers:
      - trigger: state
        entity_id: binary_sensor.attic
        to: 'on'
    actions:
      - action: switch.turn_on
        target:
          entity_id: switch.attic
  - id: den
    triggers:
      - trigger: state
        entity_id: binary_sensor.den
        to: 'on'
    actions:
      - action: switch.turn_on
        target:
          entity_id: switch.den
  - id: shed
    triggers:
      - trigger: state
        entity_id: binary_sensor.shed
        to: 'on'
    actions:
      - action: switch.turn_on
        target:
          entity_id: switch.shed
