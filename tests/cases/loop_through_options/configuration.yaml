input_select:
  mood:
    options:
      - calm
      - warm
      - bright
automation:
  - id: next
    mode: queued
    triggers:
      - trigger: state
        entity_id: input_select.mood
    actions:
      - action: input_select.select_next
        target:
          entity_id: input_select.mood
