automation:
  - id: ping
    triggers:
      - trigger: event
        event_type: ping
    actions:
      - event: pong
  - id: pong
    triggers:
      - trigger: event
        event_type: pong
    actions:
      - event: ping
