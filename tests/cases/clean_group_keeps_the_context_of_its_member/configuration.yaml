light:
  - platform: group
    name: Downstairs
    entities:
      - light.hall
      - light.study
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
      - action: light.turn_on
        target:
          entity_id: light.downstairs
        data:
          brightness: 250
  - id: dim
    triggers:
      - trigger: state
        entity_id: light.downstairs
        to: 'on'
    conditions:
      - '{{ trigger.to_state.context.user_id is not none }}'
    actions:
      - action: light.turn_on
        target:
          entity_id: light.downstairs
        data:
          brightness: 60
  - id: door
    triggers:
      - trigger: state
        entity_id: binary_sensor.door
        to: 'on'
    actions:
      - action: light.turn_on
        target:
          entity_id: light.downstairs
        data:
          brightness: 250
