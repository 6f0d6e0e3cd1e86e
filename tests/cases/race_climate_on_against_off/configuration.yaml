automation:
  - id: first
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - action: climate.turn_on
        target:
          entity_id: climate.office
  - id: second
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - action: climate.turn_off
        target:
          entity_id: climate.office
