domain: lock
exclude: !include not_fixtures.yaml
