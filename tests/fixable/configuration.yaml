# A fault for each kind of fix. An automation's alias says which kind.
automation: !include automations.yaml
homeassistant:
  packages:
    fixable: !include fixable.yaml
