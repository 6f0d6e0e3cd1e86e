# A fault for each kind of fix. Each automation's alias starts with its kind.
automation: !include automations.yaml
homeassistant:
  packages:
    fixable: !include fixable.yaml
