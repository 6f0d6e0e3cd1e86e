ring:
  alias: Script step
  sequence:
  - delay: 1
  - condition: state
    entity_id: input_boolean.guests
    state: 'Off'
  - action: switch.turn_on
    target:
      entity_id: switch.chime
say:
  alias: Whole script
  sequence:
  - action: persistent_notification.create
    data:
      message: '{{ text }}'
  - delay: 3
