house_rules:
  policies:
    - id: locked_at_night
      when:
        condition: time
        after: '23:00:00'
        before: 06:00:00
      always: is_state('lock.front', 'locked')
automation:
  - id: early
    triggers:
      - trigger: time
        at: 05:30:00
    actions:
      - action: lock.unlock
        target:
          entity_id: lock.front
  - id: late
    triggers:
      - trigger: time
        at: 06:00:00
    actions:
      - action: lock.unlock
        target:
          entity_id: lock.front
