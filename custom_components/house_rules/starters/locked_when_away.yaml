name: Doors locked when nobody is home
description: A door is unlocked while everybody is out.
sets:
  locks: !include parts/locks.yaml
  people:
    domain: person
  presence_sensors: !include parts/guest_sensors.yaml
  detectors:
    domain: binary_sensor
    device_class: [smoke, carbon_monoxide]
    optional: true
policy:
  forall:
    lock: locks
  when:
    - !include parts/nobody_home.yaml
    # In a fire, `smoke_unlocks_doors` comes first.
    - forall:
        detector: detectors
      holds: detector.state | default('off') != 'on'
  never: lock.state in ('unlocked', 'open', 'jammed')
  for: "00:10:00"
  # A passing cat does not end the episode.
  clear_when:
    or:
      - lock.state == 'locked'
      - !include parts/somebody_home.yaml
  message: "{{ lock.name }} is {{ lock.state }} and nobody is home"
