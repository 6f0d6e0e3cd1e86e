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
