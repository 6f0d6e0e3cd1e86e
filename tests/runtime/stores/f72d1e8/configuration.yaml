automation:
  - id: porch_on
    alias: Porch on
    triggers: {trigger: state, entity_id: binary_sensor.motion, to: "on"}
    actions: {action: light.turn_on, target: {entity_id: light.porch}}
  - id: porch_off
    alias: Porch off
    triggers: {trigger: state, entity_id: binary_sensor.motion, to: "on"}
    actions: {action: light.turn_off, target: {entity_id: light.porch}}
house_rules:
  policies:
    - id: window_vs_cooling
      forall: {window: {device_class: window}, ac: {domain: climate}}
      when: window.area == ac.area
      never: window.state == 'on' and ac.state == 'cool'
      notify: notify.phone
    - id: door_timer
      never: is_state('binary_sensor.door', 'on')
      for: "01:00:00"
    - id: door_stuck
      forall: {door: {device_class: door}}
      never: door.state == 'on' and now() - door.last_changed > timedelta(minutes=10)
    - id: lamps
      forall: {fan: {domain: fan}}
      never: fan.state == 'on'
