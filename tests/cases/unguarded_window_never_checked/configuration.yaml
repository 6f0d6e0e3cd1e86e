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
  - id: noon
    triggers:
      - trigger: time
        at: '12:00:00'
    actions:
      - action: climate.set_hvac_mode
        target:
          entity_id: climate.office
        data:
          hvac_mode: cool
  - id: careful
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    conditions:
      - condition: state
        entity_id: binary_sensor.window
        state: 'off'
    actions:
      - action: climate.set_hvac_mode
        target:
          entity_id: climate.office
        data:
          hvac_mode: cool
