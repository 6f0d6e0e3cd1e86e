domain: climate
exclude: !include not_fixtures.yaml
