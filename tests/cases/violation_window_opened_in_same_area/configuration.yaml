house_rules:
  policies:
    - id: airing
      forall:
        window:
          domain: binary_sensor
          device_class: window
        ac:
          domain: climate
      when: window.area == ac.area
      never: window.state == 'on' and ac.state == 'cool'
automation:
  - id: cool
    triggers:
      - trigger: window.opened
        target:
          area_id: study
    actions:
      - action: climate.set_hvac_mode
        target:
          entity_id: climate.study
        data:
          hvac_mode: cool
