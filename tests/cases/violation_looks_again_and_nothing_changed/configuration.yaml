house_rules:
  policies:
    - id: no_heating_while_airing
      never: is_state('switch.heater', 'on') and is_state('switch.fan', 'on')
automation:
  - id: bathroom
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - action: switch.turn_on
        target:
          entity_id: switch.heater
      - delay: 00:05:00
      - action: switch.turn_on
        target:
          entity_id: switch.fan
      - if:
          - condition: state
            entity_id: switch.heater
            state: 'off'
        then:
          - action: light.turn_off
            target:
              entity_id: light.mirror
