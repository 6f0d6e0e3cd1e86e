automation:
  - id: blink
    triggers:
      - trigger: state
        entity_id: light.porch
        to:
          - 'on'
          - 'off'
    actions:
      - action: light.toggle
        target:
          entity_id: light.porch
      - delay: 00:00:01
