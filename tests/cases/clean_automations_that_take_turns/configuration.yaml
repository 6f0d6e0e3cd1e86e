automation:
  - id: summer
    alias: Summer
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - action: switch.turn_off
        target:
          entity_id: switch.heater
  - id: winter
    alias: Winter
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - action: switch.turn_on
        target:
          entity_id: switch.heater
  - id: season
    triggers:
      - trigger: state
        entity_id: input_boolean.winter
        to: 'on'
    actions:
      - action: automation.turn_on
        target:
          entity_id: automation.winter
      - action: automation.turn_off
        target:
          entity_id: automation.summer
