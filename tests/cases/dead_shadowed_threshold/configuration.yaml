automation:
  - id: fan
    triggers:
      - trigger: state
        entity_id: sensor.temperature
    actions:
      - choose:
          - conditions:
              - condition: numeric_state
                entity_id: sensor.temperature
                above: 20
            sequence:
              - action: fan.set_percentage
                target:
                  entity_id: fan.den
                data:
                  percentage: 50
          - conditions:
              - condition: numeric_state
                entity_id: sensor.temperature
                above: 30
            sequence:
              - action: fan.set_percentage
                target:
                  entity_id: fan.den
                data:
                  percentage: 100
