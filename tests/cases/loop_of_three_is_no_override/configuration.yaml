automation:
  - id: start
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - action: switch.turn_on
        target:
          entity_id: switch.heater
  - id: one
    triggers:
      - trigger: state
        entity_id: switch.heater
        to: 'on'
    actions:
      - action: switch.turn_on
        target:
          entity_id: switch.chiller
  - id: two
    triggers:
      - trigger: state
        entity_id: switch.chiller
        to: 'on'
    actions:
      - action: switch.turn_off
        target:
          entity_id: switch.heater
  - id: three
    triggers:
      - trigger: state
        entity_id: switch.heater
        to: 'off'
    actions:
      - action: switch.turn_off
        target:
          entity_id: switch.chiller
      - action: switch.turn_on
        target:
          entity_id: switch.heater
