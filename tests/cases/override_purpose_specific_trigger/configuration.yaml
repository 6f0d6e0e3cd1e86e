automation:
  - id: first
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - action: light.turn_on
        target:
          entity_id: light.desk
  - id: second
    triggers:
      - trigger: light.turned_on
        target:
          area_id: study
    actions:
      - action: light.turn_off
        target:
          entity_id: light.desk
