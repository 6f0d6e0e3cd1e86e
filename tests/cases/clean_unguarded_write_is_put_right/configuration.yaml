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
      - action: climate.set_hvac_mode
        target:
          entity_id: climate.office
        data:
          hvac_mode: cool
  - id: stop
    triggers:
      - trigger: template
        value_template: '{{ is_state(''binary_sensor.window'', ''on'') and is_state(''climate.office'',
          ''cool'') }}'
        for: 00:01:00
    actions:
      - action: climate.turn_off
        target:
          entity_id: climate.office
