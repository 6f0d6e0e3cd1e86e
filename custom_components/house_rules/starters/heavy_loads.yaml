name: A limit on heavy loads
description: Metering plugs and relays together draw too much power.
parameters:
  above: 7000
units:
  above: W
sets:
  meters:
    domain: sensor
    device_class: power
    exclude: !include parts/not_fixtures.yaml
  switches:
    domain: switch
    exclude: !include parts/not_fixtures.yaml
needs:
  meters: power meters
policy:
  always:
    sum:
      meter: meters
    # A plug has a switch and one meter. The mains meter and a solar inverter lack the
    # one or have several of the other, and would count the same power twice.
    when:
      - meter.device is defined
      - exists:
          switch: switches
        holds: switch.device is defined and switch.device == meter.device
      - count:
          other: meters
        holds: other.device is defined and other.device == meter.device
        at_most: 1
    of: meter.value | float(0) * (1000 if meter.unit | default('W') == 'kW' else 1)
    at_most: above
  for: "00:05:00"
  message: Too many heavy loads are on at once
