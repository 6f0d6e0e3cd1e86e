house_rules:
  policies:
    - id: ceiling
      never: state_attr('climate.office', 'temperature') > 25
script:
  heat:
    sequence:
      - action: climate.set_temperature
        target:
          entity_id: climate.office
        data:
          temperature: '{{ level }}'
automation:
  - id: boost
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - action: script.heat
        data:
          level: 30
  - id: mild
    triggers:
      - trigger: numeric_state
        entity_id: sensor.co2
        above: 1000
    actions:
      - action: script.heat
        data:
          level: 21
