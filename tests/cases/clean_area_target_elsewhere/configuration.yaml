automation:
  - id: first
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - action: light.turn_on
        target:
          floor_id: upstairs
  - id: second
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - action: light.turn_off
        target:
          entity_id: light.hall
