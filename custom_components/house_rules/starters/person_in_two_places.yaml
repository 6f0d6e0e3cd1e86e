name: Nobody is in two places
description: One of a person's trackers is at home while another is elsewhere.
sets:
  people:
    domain: person
  trackers:
    domain: device_tracker
policy:
  forall:
    person: people
  never:
    - exists:
        tracker: trackers
      holds: tracker in person.attributes.device_trackers and tracker.state == 'home'
    # A router says `not_home` of a sleeping phone. Only GPS knows that it is elsewhere.
    - exists:
        tracker: trackers
      holds:
        - tracker in person.attributes.device_trackers and tracker.state != 'home'
        - tracker.attributes.source_type == 'gps'
  for: "00:30:00"
  severity: info
  message: "{{ person.name }} seems to be both at home and elsewhere"
