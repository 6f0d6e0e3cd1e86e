# The variables of every policy. For another air handler, change only this file.

# Its points. Temperatures are in °F, pressures in inches of water, signals from 0 to 1.
supply: states('sensor.ahu_supply_air_temperature') | float
set_point: states('sensor.ahu_supply_air_temperature_set_point') | float
mixed: states('sensor.ahu_mixed_air_temperature') | float
returned: states('sensor.ahu_return_air_temperature') | float
outdoor: states('sensor.ahu_outdoor_air_temperature') | float
pressure: states('sensor.ahu_supply_air_duct_static_pressure') | float
pressure_set_point: states('sensor.ahu_supply_air_duct_static_pressure_set_point') | float
fan_speed: states('sensor.ahu_supply_air_fan_speed_control_signal') | float
damper: states('sensor.ahu_outdoor_air_damper_control_signal') | float
heating_valve: states('sensor.ahu_heating_coil_valve_control_signal') | float
cooling_valve: states('sensor.ahu_cooling_coil_valve_control_signal') | float
running: >-
  states('sensor.ahu_supply_air_fan_status') | float == 1
  and states('sensor.occupancy_mode_indicator') | float == 1
# Where the outdoor air damper stands when it only ventilates.
least_damper: 0.4

# The guideline's default tolerances.
fan_heat: 2
supply_error: 2
mixed_error: 5
return_error: 2
outdoor_error: 2 # for a sensor at the unit, and 5 for the building's
pressure_error: 0.1
speed_error: 0.05
fully: 0.99

# Its operating states.
heating: heating_valve > 0 and cooling_valve == 0
cooling: cooling_valve > 0 and heating_valve == 0
free_cooling: heating_valve == 0 and cooling_valve == 0 and least_damper < damper < fully
cooling_outdoor_air: cooling and damper >= fully
