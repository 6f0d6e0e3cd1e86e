automation:
  - id: porch
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
        id: motion
      - trigger: state
        entity_id: binary_sensor.button
        to: 'on'
        id: button
        enabled: false
    actions:
      - choose:
          - conditions:
              - condition: trigger
                id: button
            sequence:
              - action: light.turn_on
                target:
                  entity_id: light.porch
