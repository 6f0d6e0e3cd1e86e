name: Smoke leaves doors unlocked
description: Smoke or carbon monoxide is detected, and a door stays locked.
sets:
  detectors: !include parts/detectors.yaml
  locks: !include parts/locks.yaml
needs:
  detectors: smoke or carbon monoxide detectors
policy:
  forall:
    lock: locks
  when:
    exists:
      detector: detectors
    holds: detector.state == 'on'
  never: lock.state in ('locked', 'jammed')
  for: "00:00:30"
  message: "A smoke or carbon monoxide alarm has gone off and {{ lock.name }} is {{ lock.state }}"
