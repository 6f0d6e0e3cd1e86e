automation:
  - id: first
    variables:
      rooms:
        - hall
        - porch
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - repeat:
          for_each: '{{ rooms }}'
          sequence:
            - action: light.turn_on
              target:
                entity_id: light.{{ repeat.item }}
  - id: second
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - action: light.turn_off
        target:
          entity_id: light.porch
