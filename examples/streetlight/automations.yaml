- id: power_up
  alias: Power up
  triggers: &changes
    - trigger: state
      entity_id:
        - sensor.illuminance
        - input_number.favourite_illuminance
  variables: &situation
    # The square of the distance between the lamp and the visitor.
    d: >
      {{ (states('input_number.lamp_x') | float - states('input_number.visitor_x') | float) ** 2
       + (states('input_number.lamp_y') | float - states('input_number.visitor_y') | float) ** 2 }}
    lack: >
      {% set favourite = states('input_number.favourite_illuminance') | float %}
      {{ favourite - states('sensor.illuminance') | float(favourite) }}
  conditions:
    # The fault: this takes d for the distance itself. It should compare with 25.
    - "{{ d <= 5 and lack > 0.1 }}"
  actions:
    - action: light.turn_on
      target:
        entity_id: light.streetlight
      data:
        brightness_step: 1

- id: power_down
  alias: Power down
  triggers: *changes
  variables: *situation
  conditions:
    - "{{ d <= 25 and lack < -0.1 }}"
  actions:
    - action: light.turn_on
      target:
        entity_id: light.streetlight
      data:
        brightness_step: -1
