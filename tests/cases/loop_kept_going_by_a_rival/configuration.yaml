automation:
  - id: undo
    triggers:
      - trigger: state
        entity_id: light.porch
        to: 'on'
    actions:
      - action: light.turn_off
        target:
          entity_id: light.porch
  - id: insist
    triggers:
      - trigger: state
        entity_id: light.porch
        to: 'on'
    actions:
      - action: light.turn_on
        target:
          entity_id: light.porch
