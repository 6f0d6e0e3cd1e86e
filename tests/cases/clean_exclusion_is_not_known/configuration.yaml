automation:
  - id: first
    triggers:
      - trigger: event
        event_type: bell
    actions:
      - action: light.turn_off
        target:
          entity_id: [light.desk, light.hall]
          exclude:
            area_id: study
  - id: second
    triggers:
      - trigger: event
        event_type: bell
    actions:
      - action: light.turn_on
        target:
          entity_id: light.desk
