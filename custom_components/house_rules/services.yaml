reload:

install_blueprints:

analyze:
  fields:
    all:
      default: false
      selector:
        boolean:

replay:
  fields:
    policy:
      example: window_vs_cooling
      selector:
        text:
          multiple: true
    start: &start
      example: "2026-01-31 17:30:00"
      selector:
        datetime:
    end: &end
      example: "2026-02-07 17:30:00"
      selector:
        datetime:
    duration: &period
      selector:
        duration:
          enable_day: true
    limit:
      default: 100
      selector:
        number:
          min: 0
          max: 1000
          mode: box

acknowledge:
  fields:
    policy: &policy
      required: true
      example: window_vs_cooling
      selector:
        text:
    entity_id: &entity_id
      selector:
        entity:
          multiple: true
    binding: &binding
      example: "{window: binary_sensor.office_window}"
      selector:
        object:
    duration: &duration
      selector:
        duration:
          enable_day: true

snooze:
  fields:
    policy: *policy
    entity_id: *entity_id
    binding: *binding
    duration: *duration
    until:
      example: "2026-02-07 17:30:00"
      selector:
        datetime:

episodes:
  fields:
    policy:
      example: window_vs_cooling
      selector:
        text:
    start: *start
    end: *end
    duration: *period
    limit: &most_episodes
      default: 100
      selector:
        number:
          min: 0
          max: 10000
          mode: box

report:
  fields:
    policy:
      example: window_vs_cooling
      selector:
        text:
          multiple: true
    area:
      selector:
        area:
          multiple: true
    floor:
      selector:
        floor:
          multiple: true
    start: *start
    end: *end
    duration: *period
    limit: *most_episodes

allows:
  fields:
    action:
      required: true
      example: climate.set_hvac_mode
      selector:
        text:
    target:
      selector:
        target:
    data:
      example: "{hvac_mode: cool}"
      selector:
        object:
    policy:
      example: window_vs_cooling
      selector:
        text:
          multiple: true
