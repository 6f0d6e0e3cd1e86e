automation:
  - id: porch
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    conditions:
      - condition: state
        entity_id: binary_sensor.motion
        state: 'on'
        for: 00:05:00
    actions:
      - action: light.turn_on
        target:
          entity_id: light.porch
  - id: fine
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
        for: 00:05:00
    conditions:
      - condition: state
        entity_id: binary_sensor.motion
        state: 'on'
        for: 00:05:00
    actions:
      - action: light.turn_on
        target:
          entity_id: light.porch
