house_rules:
  policies:
    - id: airing
      never: is_state('binary_sensor.window', 'on') and is_state('climate.office', 'cool')
automation:
  - id: hot
    triggers:
      - trigger: numeric_state
        entity_id: sensor.temperature
        above: 26
    actions:
      - if:
          - condition: state
            entity_id: binary_sensor.window
            state: 'on'
        then:
          - stop: The window is open
      - action: climate.set_hvac_mode
        target:
          entity_id: climate.office
        data:
          hvac_mode: cool
