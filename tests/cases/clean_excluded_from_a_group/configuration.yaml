group:
  lamps: [light.desk, light.hall]
automation:
  - id: first
    triggers:
      - trigger: event
        event_type: bell
    actions:
      - action: light.turn_off
        target:
          entity_id: group.lamps
          exclude:
            entity_id: "{{ 'light.' ~ 'desk' }}"
  - id: second
    triggers:
      - trigger: event
        event_type: bell
    actions:
      - action: light.turn_on
        target:
          entity_id: light.desk
