automation:
  - id: first
    triggers:
      - trigger: time
        at: 01:00:00
    conditions:
      - condition: time
        after: '22:00:00'
        before: 06:00:00
        weekday:
          - sat
    actions:
      - action: light.turn_on
        target:
          entity_id: light.porch
  - id: second
    triggers:
      - trigger: time
        at: 01:00:00
    conditions:
      - condition: time
        weekday:
          - sat
    actions:
      - action: light.turn_off
        target:
          entity_id: light.porch
