house_rules:
  policies:
    - id: airing
      never: is_state('binary_sensor.window', 'on') and is_state('climate.office', 'cool')
group:
  windows:
    all: true
    entities:
      - binary_sensor.window
      - binary_sensor.skylight
automation:
  - id: hot
    triggers:
      - trigger: numeric_state
        entity_id: sensor.temperature
        above: 26
    conditions:
      - condition: state
        entity_id: group.windows
        state: 'off'
    actions:
      - action: climate.set_hvac_mode
        target:
          entity_id: climate.office
        data:
          hvac_mode: cool
