domain: binary_sensor
device_class: moisture
exclude:
  - integration: group
  - !include garden.yaml
