house_rules:
  policies:
    - id: fresh_air
      forall: {co2: {device_class: carbon_dioxide}}
      always: co2.value < 1200
      for: "00:10:00"
    - id: not_damp
      forall: {sensor: {device_class: humidity}}
      always: 30 < sensor.value < 70
    - id: warm_enough
      forall: {sensor: {device_class: temperature}}
      never: sensor.value < 17
      for: "00:05:00"
    - id: window_vs_cooling
      forall: {window: {device_class: window}, ac: {domain: climate}}
      when: window.area == ac.area
      never: window.state == 'on' and ac.state == 'cool'
      for: "00:02:00"
    - id: doors_close
      forall: {door: {device_class: door}}
      never: door.state == 'on'
      for: "00:05:00"
    - id: no_leak
      forall: {sensor: {device_class: moisture}}
      never: sensor.state == 'on'
      severity: critical
    - id: smoke_sounds_a_siren
      forall: {smoke: {device_class: smoke}}
      when: smoke.state == 'on'
      always:
        exists: {siren: {domain: siren}}
        holds: siren.state == 'on'
      for: {seconds: 5}
    - id: batteries
      forall: {battery: {device_class: battery}}
      always: battery.value > 15
    - id: circuit_load
      always:
        sum: {plug: {device_class: power}}
        of: plug.value
        at_most: 11000
    - id: locked_at_night
      forall: {lock: {domain: lock}}
      when: {condition: time, after: "23:00:00", before: "06:00:00"}
      always: lock.state == 'locked'
    - id: few_heaters
      always:
        count: {heater: {domain: switch}}
        holds: heater.state == 'on'
        at_most: 14
    - id: clean_air
      forall: {dust: {device_class: pm25}}
      never: dust.value > 35
      clear_when: dust.value < 25
    - id: steady_pressure
      forall: {boiler: {device_class: pressure}}
      never:
        held: boiler.value > 2.4
        for: "00:15:00"
    - id: lights_off_in_empty_rooms
      forall: {light: {domain: light}, presence: {device_class: occupancy}}
      when: light.area == presence.area and presence.state == 'off'
      never: light.state == 'on'
      for: "00:30:00"
    - id: mains_voltage
      forall: {meter: {device_class: voltage}}
      always: 207 <= meter.value <= 253
    - id: no_flow_through_closed_valves
      forall: {valve: {domain: valve}, flow: {device_class: volume_flow_rate}}
      when: valve.area == flow.area and valve.state == 'closed'
      always: flow.value < 9
    - id: awnings_in_wind
      forall: {awning: {domain: cover}}
      when: states('sensor.wind_speed_0') > 40
      always: awning.state == 'closed'
    - id: quiet
      forall: {microphone: {device_class: sound_pressure}}
      always: microphone.value < 70
    - id: sensors_answer
      forall: {radio: {device_class: signal_strength}}
      always: has_value(radio.entity_id)
      for: "00:05:00"
    - id: modest_tanks
      forall: {tank: {domain: water_heater}}
      always: tank.attributes.temperature <= 65
