automation:
  - id: any_remote
    triggers:
      - trigger: mqtt
        topic: remotes/+/press
    actions:
      - action: light.turn_off
        target:
          entity_id: light.hall
  - id: hall_remote
    triggers:
      - trigger: mqtt
        topic: remotes/hall/press
    actions:
      - action: light.turn_on
        target:
          entity_id: light.hall
