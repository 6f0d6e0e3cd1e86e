# A temperature sensor could as well be in a fridge, in a computer or outdoors.
domain: climate
# So could a thermostat, but a fridge or a sauna cannot be set to this.
settable_to: { °C: 22, °F: 72 }
exclude: !include not_fixtures.yaml
