# Fault rules for an air handler, in the manner of ASHRAE Guideline 36. Try them with:
#
#   house-rules replay examples/air_handler examples/air_handler/trend_log.csv
#
# That log is made up: at 13:00 the outdoor air damper slips on its shaft.
#
# As in the guideline, the rules judge means over 5 minutes, begin 30 minutes after the
# unit starts, and report a fault that has lasted 30 minutes. The ids have its numbers.
# Its rules 6, 14 and 15 are left out: they need an airflow, or a sensor at each coil.

homeassistant:
  unit_system: us_customary

house_rules:
  policies:
    - id: fc1_duct_pressure
      name: Duct pressure is reached with the fan at full speed
      variables: &unit !include unit.yaml
      when:
        - &settled { held: running, for: 30 minutes }
        - fan_speed >= fully - speed_error
      always:
        mean: pressure_set_point - pressure
        within: 5 minutes
        at_most: pressure_error
      for: 30 minutes

    - id: fc2_mixed_air_cold
      name: Mixed air is no colder than both return and outdoor air
      variables: *unit
      when: *settled
      always:
        or:
          - mean: returned - mixed
            within: 5 minutes
            at_most: return_error + mixed_error
          - mean: outdoor - mixed
            within: 5 minutes
            at_most: outdoor_error + mixed_error
      for: 30 minutes

    - id: fc3_mixed_air_warm
      name: Mixed air is no warmer than both return and outdoor air
      variables: *unit
      when: *settled
      always:
        or:
          - mean: mixed - returned
            within: 5 minutes
            at_most: return_error + mixed_error
          - mean: mixed - outdoor
            within: 5 minutes
            at_most: outdoor_error + mixed_error
      for: 30 minutes

    - id: fc4_hunting
      name: The unit does not hunt between its states
      variables: *unit
      when: *settled
      # The guideline allows seven changes of state an hour. Five starts are nine.
      always:
        starts: heating or cooling
        within: 1 hour
        at_most: 4
      for: 30 minutes

    - id: fc5_heating_warms
      name: Heating warms the air
      variables: *unit
      when: [*settled, heating]
      always:
        mean: mixed + fan_heat - supply
        within: 5 minutes
        at_most: supply_error + mixed_error
      for: 30 minutes

    - id: fc7_full_heating
      name: Full heating reaches the set point
      variables: *unit
      when: [*settled, heating, heating_valve >= fully]
      always:
        mean: set_point - supply
        within: 5 minutes
        at_most: supply_error
      for: 30 minutes

    - id: fc8_coils_idle
      name: Closed coils neither warm nor cool the air
      variables: *unit
      when: [*settled, free_cooling]
      always:
        mean: supply - fan_heat - mixed
        within: 5 minutes
        at_least: -((supply_error ** 2 + mixed_error ** 2) ** 0.5)
        at_most: (supply_error ** 2 + mixed_error ** 2) ** 0.5
      for: 30 minutes

    - id: fc9_free_cooling_enough
      name: Outdoor air is cool enough for free cooling
      variables: *unit
      when: [*settled, free_cooling]
      always:
        mean: outdoor + fan_heat - set_point
        within: 5 minutes
        at_most: outdoor_error + supply_error
      for: 30 minutes

    - id: fc10_damper_opens
      name: An open damper brings in outdoor air
      variables: *unit
      when: [*settled, cooling_outdoor_air]
      always:
        mean: mixed - outdoor
        within: 5 minutes
        at_least: -((mixed_error ** 2 + outdoor_error ** 2) ** 0.5)
        at_most: (mixed_error ** 2 + outdoor_error ** 2) ** 0.5
      for: 30 minutes

    - id: fc11_cooling_needed
      name: The coil does not cool when outdoor air would do
      variables: *unit
      when: [*settled, cooling_outdoor_air]
      always:
        mean: set_point - fan_heat - outdoor
        within: 5 minutes
        at_most: outdoor_error + supply_error
      for: 30 minutes

    - id: fc12_cooling_cools
      name: Cooling does not warm the air
      variables: *unit
      when: [*settled, cooling or free_cooling]
      always:
        mean: supply - fan_heat - mixed
        within: 5 minutes
        at_most: supply_error + mixed_error
      for: 30 minutes

    - id: fc13_full_cooling
      name: Full cooling reaches the set point
      variables: *unit
      when: [*settled, cooling, cooling_valve >= fully]
      always:
        mean: supply - set_point
        within: 5 minutes
        at_most: supply_error
      for: 30 minutes
