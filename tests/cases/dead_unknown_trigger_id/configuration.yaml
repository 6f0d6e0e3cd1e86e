automation:
  - id: porch
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
        id: motion
    actions:
      - choose:
          - conditions:
              - condition: trigger
                id: moton
            sequence:
              - action: light.turn_on
                target:
                  entity_id: light.porch
