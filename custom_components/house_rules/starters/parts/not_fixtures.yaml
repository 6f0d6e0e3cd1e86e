# What is not one fixture of the building: a setting, a group, or part of a car.
- category: [config, diagnostic]
- integration: group
- !include vehicles.yaml
