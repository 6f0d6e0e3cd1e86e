automation:
  - id: greet
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    conditions:
      - '{{ (now() - states.person.guest.last_changed).total_seconds() < 300 }}'
    actions:
      - action: light.turn_on
        target:
          entity_id: light.porch
