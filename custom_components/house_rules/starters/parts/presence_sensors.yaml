domain: binary_sensor
device_class: [motion, occupancy, presence]
exclude:
  integration: mobile_app
