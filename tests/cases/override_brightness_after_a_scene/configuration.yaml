scene:
  - name: Film
    entities:
      light.porch:
        state: 'on'
        brightness: 30
automation:
  - id: film
    triggers:
      - trigger: state
        entity_id: binary_sensor.motion
        to: 'on'
    actions:
      - scene: scene.film
  - id: level
    triggers:
      - trigger: state
        entity_id: light.porch
        to: 'on'
    actions:
      - action: light.turn_on
        target:
          entity_id: light.porch
        data:
          brightness: 255
