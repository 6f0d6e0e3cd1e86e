house_rules:
  policies:
    - id: alarm
      when: is_state('binary_sensor.smoke', 'on')
      always:
        exists:
          siren:
            domain: siren
        holds: siren.state == 'on'
automation:
  - id: hush
    triggers:
      - trigger: state
        entity_id: binary_sensor.smoke
        to: 'on'
    actions:
      - action: siren.turn_off
        target:
          entity_id: siren.hall
