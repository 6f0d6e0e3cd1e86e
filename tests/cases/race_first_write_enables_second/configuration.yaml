automation:
  - id: first
    triggers:
      - trigger: state
        entity_id: binary_sensor.button
        to: 'on'
    conditions:
      - condition: state
        entity_id: light.porch
        state: 'off'
    actions:
      - action: light.turn_on
        target:
          entity_id: light.porch
  - id: second
    triggers:
      - trigger: state
        entity_id: binary_sensor.button
        to: 'on'
    conditions:
      - condition: state
        entity_id: light.porch
        state: 'on'
    actions:
      - action: light.turn_off
        target:
          entity_id: light.porch
