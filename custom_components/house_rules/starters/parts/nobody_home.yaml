# Somebody is known to be out, and nobody who can be tracked is in.
- exists:
    person: people
  holds: person.state != 'home'
- forall:
    person: people
  holds: >-
    person.state != 'home'
    or (person.state is not defined and not person.attributes.device_trackers)
# Guests carry no tracker, but they move.
- forall:
    sensor: presence_sensors
  holds: sensor.state | default('off') != 'on'
