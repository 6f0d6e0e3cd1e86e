scene:
  - name: Evening
    entities:
      light.porch: 'on'
      switch.fountain: 'on'
automation:
  - id: welcome
    triggers:
      - trigger: state
        entity_id: binary_sensor.gate
        to: 'on'
    conditions:
      - condition: state
        entity_id: light.porch
        state: 'off'
    actions:
      - action: scene.turn_on
        target:
          entity_id: scene.evening
  - id: quiet
    triggers:
      - trigger: state
        entity_id: binary_sensor.gate
        to: 'on'
    conditions:
      - condition: state
        entity_id: light.porch
        state: 'off'
    actions:
      - action: light.turn_on
        target:
          entity_id: light.porch
      - action: switch.turn_off
        target:
          entity_id: switch.fountain
