counter:
  visits: {}
automation:
  - id: first
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - action: counter.increment
        target:
          entity_id: counter.visits
  - id: second
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - action: counter.increment
        target:
          entity_id: counter.visits
