domain: binary_sensor
device_class: [smoke, carbon_monoxide]
exclude:
  integration: group
