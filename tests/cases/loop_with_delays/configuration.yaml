automation:
  - id: first
    triggers:
      - trigger: state
        entity_id: light.porch
        to: 'on'
    actions:
      - delay: 00:00:02
      - action: light.turn_off
        target:
          entity_id: light.porch
  - id: second
    triggers:
      - trigger: state
        entity_id: light.porch
        to: 'off'
    actions:
      - delay: 00:00:02
      - action: light.turn_on
        target:
          entity_id: light.porch
