name: No smoke
description: Smoke or carbon monoxide is detected.
sets:
  detectors: !include parts/detectors.yaml
policy:
  forall:
    detector: detectors
  never: detector.state == 'on'
  severity: critical
  message: "{{ detector.name }} has gone off"
