house_rules:
  policies:
    - id: locked_at_night
      when:
        condition: time
        after: '23:00:00'
        before: 06:00:00
      always: is_state('lock.front', 'locked')
automation:
  - id: late
    triggers:
      - trigger: time
        at: '22:50:00'
    actions:
      - delay: 00:20:00
      - action: lock.unlock
        target:
          entity_id: lock.front
