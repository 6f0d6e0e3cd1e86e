automation:
  - id: first
    triggers:
      - trigger: numeric_state
        entity_id: sensor.lux
        above: 20
    actions:
      - action: light.turn_on
        target:
          entity_id: light.porch
  - id: second
    triggers:
      - trigger: numeric_state
        entity_id: sensor.lux
        below: 50
    actions:
      - action: light.turn_off
        target:
          entity_id: light.porch
