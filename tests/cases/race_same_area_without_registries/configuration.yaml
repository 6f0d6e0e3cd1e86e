automation:
  - id: first
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - action: light.turn_on
        target:
          area_id: study
  - id: second
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - action: light.turn_off
        target:
          area_id: study
