automation:
  - id: echo
    triggers:
      - trigger: mqtt
        topic: house/#
    actions:
      - action: mqtt.publish
        data:
          topic: house/log
          payload: heard
    mode: queued
