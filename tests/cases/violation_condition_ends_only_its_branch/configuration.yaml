house_rules:
  policies:
    - id: airing
      never: is_state('binary_sensor.window', 'on') and is_state('climate.office', 'cool')
automation:
  - id: hot
    triggers:
      - trigger: state
        entity_id: binary_sensor.window
        to: 'on'
    actions:
      - if:
          - condition: state
            entity_id: input_boolean.eco
            state: 'on'
        then:
          - condition: state
            entity_id: binary_sensor.window
            state: 'off'
      - action: climate.set_hvac_mode
        target:
          entity_id: climate.office
        data:
          hvac_mode: cool
