automation:
  - id: porch
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - action: light.turn_on
        target:
          entity_id: light.porch
  - id: porch
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - action: light.turn_off
        target:
          entity_id: light.porch
