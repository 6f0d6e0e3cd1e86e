house_rules:
  policies:
    - id: airing
      never: is_state('cover.window', 'open') and is_state('climate.office', 'cool')
automation:
  - id: air
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - action: cover.open_cover
        target:
          entity_id: cover.window
  - id: cool
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - action: climate.set_hvac_mode
        target:
          entity_id: climate.office
        data:
          hvac_mode: cool
