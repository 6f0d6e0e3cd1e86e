automation:
  - id: first
    mode: queued
    triggers:
      - trigger: state
        entity_id: light.porch
    actions:
      - action: light.turn_on
        target:
          entity_id: light.porch
        data:
          brightness: 50
  - id: second
    mode: queued
    triggers:
      - trigger: state
        entity_id: light.porch
    actions:
      - action: light.turn_on
        target:
          entity_id: light.porch
        data:
          brightness: 200
