automation:
  - id: porch
    triggers:
      - trigger: state
        entity_id: binary_sensor.window
        to: open
    actions:
      - action: light.turn_on
        target:
          entity_id: light.porch
