name: No smoke
description: Smoke or carbon monoxide is detected.
sets:
  detectors: !include parts/detectors.yaml
needs:
  detectors: smoke or carbon monoxide detectors
policy:
  forall:
    detector: detectors
  never: detector.state == 'on'
  severity: critical
  message: "{{ detector.name }} has gone off"
