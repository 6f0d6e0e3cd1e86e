house_rules:
  policies:
    - id: not_both
      never: is_state('switch.heater', 'on') and is_state('switch.chiller', 'on')
automation:
  - id: heat
    triggers:
      - trigger: time
        at: 06:00:00
    actions:
      - action: switch.turn_on
        target:
          entity_id: switch.heater
  - id: heat_off
    triggers:
      - trigger: time
        at: 08:00:00
    actions:
      - action: switch.turn_off
        target:
          entity_id: switch.heater
  - id: chill
    triggers:
      - trigger: time
        at: '12:00:00'
    actions:
      - action: switch.turn_on
        target:
          entity_id: switch.chiller
  - id: chill_off
    triggers:
      - trigger: time
        at: '14:00:00'
    actions:
      - action: switch.turn_off
        target:
          entity_id: switch.chiller
