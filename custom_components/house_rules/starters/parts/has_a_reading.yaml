# Some thermostats say exactly 0 when they have none.
- thermometer.value | float(thermometer.attributes.current_temperature) != 0
