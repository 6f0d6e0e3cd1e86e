timer:
  overlap:
    duration: "00:10:00"
house_rules:
  policies:
    - id: not_both
      never: is_state('switch.heater', 'on') and is_state('switch.chiller', 'on')
      for: 00:02:00
automation:
  - id: both
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - action: switch.turn_on
        target:
          entity_id: switch.heater
      - action: switch.turn_on
        target:
          entity_id: switch.chiller
      - action: timer.start
        target:
          entity_id: timer.overlap
  - id: end
    triggers:
      - trigger: event
        event_type: timer.finished
        event_data:
          entity_id: timer.overlap
    actions:
      - action: switch.turn_off
        target:
          entity_id: switch.heater
