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
      example: binary_sensor.house_rules_window_vs_cooling
      selector:
        entity:
          filter:
            integration: house_rules
            domain: binary_sensor
            device_class: problem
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
      example: binary_sensor.house_rules_window_vs_cooling
      selector:
        entity:
          filter:
            integration: house_rules
            domain: binary_sensor
            device_class: problem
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

start_maintenance:
  fields:
    policy:
      example: binary_sensor.house_rules_window_vs_cooling
      selector:
        entity:
          filter:
            integration: house_rules
            domain: binary_sensor
            device_class: problem
          multiple: true
    area_id:
      selector:
        area:
          multiple: true
    floor_id:
      selector:
        floor:
          multiple: true
    start:
      example: "2026-02-07 08:00:00"
      selector:
        datetime:
    duration: *duration
    until:
      example: "2026-02-07 17:30:00"
      selector:
        datetime:
    comment:
      example: The windows are being cleaned
      selector:
        text:
    hold_responses:
      default: false
      selector:
        boolean:

end_maintenance:
  fields:
    id:
      selector:
        text:

episodes:
  fields:
    policy:
      example: binary_sensor.house_rules_window_vs_cooling
      selector:
        entity:
          filter:
            integration: house_rules
            domain: binary_sensor
            device_class: problem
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
      example: binary_sensor.house_rules_window_vs_cooling
      selector:
        entity:
          filter:
            integration: house_rules
            domain: binary_sensor
            device_class: problem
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
        select:
          custom_value: true
          options: [
            alarm_control_panel.alarm_arm_away, alarm_control_panel.alarm_arm_custom_bypass,
            alarm_control_panel.alarm_arm_home, alarm_control_panel.alarm_arm_night,
            alarm_control_panel.alarm_arm_vacation, alarm_control_panel.alarm_disarm,
            alarm_control_panel.alarm_trigger, automation.toggle, automation.turn_off,
            automation.turn_on, button.press, camera.disable_motion_detection,
            camera.enable_motion_detection, camera.turn_off, camera.turn_on, climate.set_fan_mode,
            climate.set_humidity, climate.set_hvac_mode, climate.set_preset_mode,
            climate.set_swing_horizontal_mode, climate.set_swing_mode, climate.set_temperature,
            climate.toggle, climate.turn_off, climate.turn_on, counter.decrement, counter.increment,
            counter.reset, counter.set_value, cover.close_cover, cover.close_cover_tilt,
            cover.open_cover, cover.open_cover_tilt, cover.set_cover_position,
            cover.set_cover_tilt_position, cover.stop_cover, cover.stop_cover_tilt, cover.toggle,
            cover.toggle_cover_tilt, date.set_value, datetime.set_value, fan.decrease_speed,
            fan.increase_speed, fan.oscillate, fan.set_direction, fan.set_percentage,
            fan.set_preset_mode, fan.toggle, fan.turn_off, fan.turn_on, homeassistant.toggle,
            homeassistant.turn_off, homeassistant.turn_on, humidifier.set_humidity,
            humidifier.set_mode, humidifier.toggle, humidifier.turn_off, humidifier.turn_on,
            input_boolean.toggle, input_boolean.turn_off, input_boolean.turn_on, input_button.press,
            input_datetime.set_datetime, input_number.decrement, input_number.increment,
            input_number.set_value, input_select.select_first, input_select.select_last,
            input_select.select_next, input_select.select_option, input_select.select_previous,
            input_select.set_options, input_text.set_value, lawn_mower.dock, lawn_mower.pause,
            lawn_mower.start_mowing, light.toggle, light.turn_off, light.turn_on, lock.lock,
            lock.open, lock.unlock, media_player.clear_playlist, media_player.join,
            media_player.media_next_track, media_player.media_pause, media_player.media_play,
            media_player.media_play_pause, media_player.media_previous_track,
            media_player.media_seek, media_player.media_stop, media_player.play_media,
            media_player.repeat_set, media_player.select_sound_mode, media_player.select_source,
            media_player.shuffle_set, media_player.toggle, media_player.turn_off,
            media_player.turn_on, media_player.unjoin, media_player.volume_down,
            media_player.volume_mute, media_player.volume_set, media_player.volume_up,
            number.set_value, remote.delete_command, remote.learn_command, remote.send_command,
            remote.toggle, remote.turn_off, remote.turn_on, scene.turn_on, select.select_first,
            select.select_last, select.select_next, select.select_option, select.select_previous,
            siren.toggle, siren.turn_off, siren.turn_on, switch.toggle, switch.turn_off,
            switch.turn_on, text.set_value, time.set_value, timer.cancel, timer.change,
            timer.finish, timer.pause, timer.start, update.clear_skipped, update.install,
            update.skip, vacuum.clean_area, vacuum.clean_spot, vacuum.locate, vacuum.pause,
            vacuum.return_to_base, vacuum.send_command, vacuum.set_fan_speed, vacuum.start,
            vacuum.stop, valve.close_valve, valve.open_valve, valve.set_valve_position,
            valve.stop_valve, valve.toggle, water_heater.set_away_mode,
            water_heater.set_operation_mode, water_heater.set_temperature, water_heater.turn_off,
            water_heater.turn_on]
    target:
      selector:
        target:
    data:
      example: "{hvac_mode: cool}"
      selector:
        object:
    policy:
      example: binary_sensor.house_rules_window_vs_cooling
      selector:
        entity:
          filter:
            integration: house_rules
            domain: binary_sensor
            device_class: problem
          multiple: true
