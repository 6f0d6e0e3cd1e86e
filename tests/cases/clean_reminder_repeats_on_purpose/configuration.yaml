automation:
  - id: nag
    triggers:
      - trigger: state
        entity_id: binary_sensor.window
        to: 'on'
      - trigger: event
        event_type: nag
    conditions:
      - condition: state
        entity_id: binary_sensor.window
        state: 'on'
    actions:
      - action: notify.phone
        data:
          message: Shut the window
      - delay: 00:30:00
      - event: nag
