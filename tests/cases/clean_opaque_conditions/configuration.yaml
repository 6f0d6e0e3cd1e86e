automation:
  - id: first
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    conditions:
      - '{{ distance(''person.guest'') < 1 }}'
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
      - '{{ closest(states.zone).name == ''Work'' }}'
    actions:
      - action: light.turn_off
        target:
          entity_id: light.porch
