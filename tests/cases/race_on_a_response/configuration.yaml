automation:
  - id: report
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - action: rest_command.ping
        response_variable: answer
      - condition: template
        value_template: '{{ answer.status == 200 }}'
      - action: light.turn_on
        target:
          entity_id: light.hall
  - id: dark
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - action: light.turn_off
        target:
          entity_id: light.hall
