domain: light
exclude: !include not_fixtures.yaml
