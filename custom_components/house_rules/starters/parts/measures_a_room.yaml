# A fridge, a sauna or a hot tub cannot be set to the temperatures of a room.
- thermometer.attributes.min_temp | float(0) <= (68 if degrees == '°F' else 20)
- thermometer.attributes.max_temp | float(99) >= (77 if degrees == '°F' else 25)
# Some thermostats say exactly 0 when they have no reading.
- thermometer.attributes.current_temperature | float(1) != 0
