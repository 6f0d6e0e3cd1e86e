domain: binary_sensor
device_class: window
exclude: !include not_fixtures.yaml
