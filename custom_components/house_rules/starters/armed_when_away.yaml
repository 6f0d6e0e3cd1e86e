name: Alarm armed when nobody is home
description: Every alarm panel is disarmed while everybody is out.
sets:
  panels:
    domain: alarm_control_panel
    exclude: !include parts/not_fixtures.yaml
  people:
    domain: person
  presence_sensors: !include parts/guest_sensors.yaml
needs:
  panels: alarm panels
policy:
  when: !include parts/nobody_home.yaml
  # A system's spare partitions are never armed, so one armed panel will do.
  never:
    - exists:
        panel: panels
      holds: panel.state == 'disarmed'
    - &all_disarmed
      forall:
        panel: panels
      holds: panel.state == 'disarmed'
  for: "00:15:00"
  clear_when:
    or:
      - not: *all_disarmed
      - !include parts/somebody_home.yaml
  message: The alarm is disarmed and nobody is home
