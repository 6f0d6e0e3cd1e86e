automation:
  - id: stack
    triggers:
      - trigger: event
        event_type: report
    conditions:
      - '{{ trigger.event.data.name.startswith(''docker'') and trigger.event.data.name.endswith(''status'')
        }}'
    actions:
      - action: light.turn_on
        target:
          entity_id: light.porch
