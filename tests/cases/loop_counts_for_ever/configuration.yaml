counter:
  laps: {}
automation:
  - id: count
    mode: queued
    triggers:
      - trigger: state
        entity_id: counter.laps
    actions:
      - action: counter.increment
        target:
          entity_id: counter.laps
