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
      - wait_template: '{{ is_state(''binary_sensor.window'', ''off'') }}'
      - action: climate.set_hvac_mode
        target:
          entity_id: climate.office
        data:
          hvac_mode: cool
