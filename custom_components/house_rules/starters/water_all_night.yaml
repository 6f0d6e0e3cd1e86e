name: Water stops at night
description: A water meter has not stood still for half an hour all night.
sets:
  meters:
    domain: sensor
    device_class: water
    exclude:
      - category: [config, diagnostic]
      - !include parts/garden.yaml
      - integration: [group, utility_meter]
needs:
  meters: water meters
policy:
  when:
    condition: time
    after: "05:00:00"
    before: "06:00:00"
  # One meter may have several totals, which should not each raise an alarm.
  never:
    exists:
      meter: meters
    holds:
      held:
        not: &still
          change: meter.value
          within: "00:30:00"
          at_most: 0
      for: "04:00:00"
  clear_when:
    forall:
      meter: meters
    holds: *still
  message: Water has been flowing all night, so look for a leak or a running toilet
