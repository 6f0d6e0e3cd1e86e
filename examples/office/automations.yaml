- id: fresh_air
  alias: Fresh air for the window desk
  triggers:
    - trigger: state
      entity_id: input_boolean.window_desk_occupied
      to: "on"
  actions:
    - action: cover.open_cover
      target:
        entity_id: cover.office_window

- id: cooling
  alias: Cooling for the door desk
  triggers:
    - trigger: state
      entity_id: input_boolean.door_desk_occupied
      to: "on"
  actions:
    - action: climate.set_hvac_mode
      target:
        entity_id: climate.air_conditioner
      data:
        hvac_mode: cool

- id: close_window
  alias: Close the window on leaving
  triggers:
    - trigger: state
      entity_id: input_boolean.window_desk_occupied
      to: "off"
  actions:
    - action: cover.close_cover
      target:
        entity_id: cover.office_window

- id: stop_cooling
  alias: Stop cooling on leaving
  triggers:
    - trigger: state
      entity_id: input_boolean.door_desk_occupied
      to: "off"
  actions:
    - action: climate.turn_off
      target:
        entity_id: climate.air_conditioner

- id: shade
  alias: Blind down against glare
  description: This and the next set each other off through the light, which no analysis can see.
  triggers:
    - trigger: state
      entity_id: binary_sensor.glare
      to: "on"
      for: 1
  actions:
    - action: input_boolean.turn_on
      target:
        entity_id: input_boolean.blind

- id: daylight
  alias: Blind up for daylight
  triggers:
    - trigger: state
      entity_id: binary_sensor.gloom
      to: "on"
      for: 1
  actions:
    - action: input_boolean.turn_off
      target:
        entity_id: input_boolean.blind
