automation:
  - id: press
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - action: input_boolean.turn_on
        target:
          entity_id: input_boolean.go
  - id: veto
    triggers:
      - trigger: state
        entity_id: input_boolean.go
        to: 'on'
    conditions:
      - condition: state
        entity_id: binary_sensor.window
        state: 'on'
    actions:
      - action: input_boolean.turn_off
        target:
          entity_id: input_boolean.go
