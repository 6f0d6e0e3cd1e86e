house_rules:
  policies:
    - id: escape
      when: is_state('binary_sensor.smoke', 'on')
      always: is_state('lock.front', 'unlocked')
    - id: locked_at_night
      when:
        condition: time
        after: '23:00:00'
        before: 06:00:00
      always: is_state('lock.front', 'locked')
