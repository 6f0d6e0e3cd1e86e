- &visit
  name: The paper's two visitors get the same light
  variables:
    x: 1
    y: 1
    lamp_x: 0
    lamp_y: 0
  start:
    input_number.favourite_illuminance: 10
    input_number.visitor_x: "{{ x }}"
    input_number.visitor_y: "{{ y }}"
    input_number.lamp_x: "{{ lamp_x }}"
    input_number.lamp_y: "{{ lamp_y }}"
    sensor.illuminance: 5
    light.streetlight:
      state: "on"
      brightness: 7
  models:
    - model: illuminance
      entity_id: sensor.illuminance
      lamps:
        - entity_id: light.streetlight
          intensity: 255
          distance: "{{ ((lamp_x - x) ** 2 + (lamp_y - y) ** 2) ** 0.5 }}"
  relations:
    - vary:
        - x: 4
          y: 0
          lamp_x: 4
          lamp_y: 4
      same: sensor.illuminance
      tolerance: 0.2

- <<: *visit
  name: Any visitor within five metres gets the same light
  relations:
    - vary:
        x:
          min: -5
          max: 5
        y:
          min: -5
          max: 5
      where: 0 < x ** 2 + y ** 2 <= 25
      same: sensor.illuminance
      tolerance: 0.2
      cases: 10
