name: No short cycling
description: Heating or cooling keeps starting and stopping, which wears it out.
parameters:
  above: 6
  # Radiator valves and electric heaters are meant to pulse.
  heating_above: 12
units:
  above: starts an hour
  heating_above: starts an hour
sets:
  units: !include parts/thermostats.yaml
needs:
  units: thermostats
policy:
  forall:
    unit: units
  variables:
    action: unit.attributes.hvac_action | default(unit.state)
  always:
    - starts: action in ('cooling', 'on')
      within: "01:00:00"
      at_most: above
    - starts: action == 'heating'
      within: "01:00:00"
      at_most: heating_above
  # Somebody who plays with the thermostat has stopped by then.
  for: "01:00:00"
  message: "{{ unit.name }} keeps starting and stopping"
