automation:
  - id: first
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - device_id: lamp
        domain: light
        entity_id: '00000000000000000000000000000001'
        type: turn_on
  - id: second
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - action: light.turn_off
        target:
          device_id: lamp
