name: Smoke sounds a siren
description: Smoke or carbon monoxide is detected, and no siren sounds.
sets:
  detectors: !include parts/detectors.yaml
  sirens:
    domain: siren
needs:
  detectors: smoke or carbon monoxide detectors
policy:
  forall:
    detector: detectors
  when: detector.state == 'on'
  always:
    exists:
      siren: sirens
    holds: siren.state == 'on'
  if_unknown: violate
  for: "00:00:30"
  severity: critical
  message: "{{ detector.name }} has gone off and no siren is sounding"
