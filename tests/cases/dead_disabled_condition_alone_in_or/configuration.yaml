automation:
  - id: porch
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    conditions:
      - or:
          - condition: state
            entity_id: binary_sensor.window
            state: 'on'
            enabled: false
    actions:
      - action: light.turn_on
        target:
          entity_id: light.porch
