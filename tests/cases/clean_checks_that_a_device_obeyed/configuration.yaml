automation:
  - id: lock
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - action: lock.lock
        target:
          entity_id: lock.front
      - if:
          - condition: state
            entity_id: lock.front
            state: jammed
        then:
          - action: notify.phone
            data:
              message: Jammed
