counter:
  laps: {}
automation:
  - id: count
    mode: queued
    triggers:
      - trigger: state
        entity_id: counter.laps
    conditions:
      - condition: numeric_state
        entity_id: counter.laps
        below: 10
    actions:
      - action: counter.increment
        target:
          entity_id: counter.laps
