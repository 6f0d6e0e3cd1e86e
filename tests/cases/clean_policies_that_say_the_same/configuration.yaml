house_rules:
  policies:
    - id: one
      when: is_state('switch.heater', 'on')
      always: is_state('switch.chiller', 'off')
    - id: other
      when: is_state('switch.chiller', 'on')
      always: is_state('switch.heater', 'off')
