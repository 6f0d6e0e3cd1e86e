automation:
  - id: first
    triggers:
      - trigger: time_pattern
        minutes: /15
    actions:
      - action: light.turn_on
        target:
          entity_id: light.porch
  - id: second
    triggers:
      - trigger: time
        at: 07:30:00
    actions:
      - action: light.turn_off
        target:
          entity_id: light.porch
  - id: third
    triggers:
      - trigger: time
        at: 07:40:00
    actions:
      - action: light.turn_off
        target:
          entity_id: light.porch
