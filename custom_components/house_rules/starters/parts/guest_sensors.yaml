# Presence sensors, for a starter that works without any.
domain: binary_sensor
device_class: [motion, occupancy, presence]
exclude:
  integration: mobile_app
optional: true
