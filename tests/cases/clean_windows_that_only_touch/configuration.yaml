automation:
  - id: first
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    conditions:
      - condition: time
        after: '22:00:00'
        before: 06:00:00
    actions:
      - action: light.turn_on
        target:
          entity_id: light.porch
  - id: second
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    conditions:
      - condition: time
        after: 06:00:00
        before: '22:00:00'
    actions:
      - action: light.turn_off
        target:
          entity_id: light.porch
