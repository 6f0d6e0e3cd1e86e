automation:
  - id: adapt
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - action: adaptive_lighting.apply
        data:
          entity_id: switch.adaptive_lighting_hall
          lights: light.hall
          turn_on_lights: true
  - id: dark
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - action: light.turn_off
        target:
          entity_id: light.hall
