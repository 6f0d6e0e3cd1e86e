automation:
  - id: motion
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - action: light.turn_on
        target:
          entity_id: light.hall
  - id: people_only
    triggers:
      - trigger: state
        entity_id: light.hall
        to: 'on'
    conditions:
      - '{{ trigger.to_state.context.user_id is none }}'
    actions:
      - action: light.turn_off
        target:
          entity_id: light.hall
