automation:
  - id: first
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - parallel:
          - - delay: 00:01:00
            - action: fan.turn_on
              target:
                entity_id: fan.porch
          - action: light.turn_on
            target:
              entity_id: light.porch
  - id: second
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - action: light.turn_off
        target:
          entity_id: light.porch
