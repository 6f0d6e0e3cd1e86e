- id: condition
  alias: Replaced condition
  variables:
    since: 2020-01-02
  triggers:
  - trigger: event
    event_type: dusk
  conditions:
  - condition: state
    entity_id: input_boolean.guests
    state: 'On'
  actions:
  - service: switch.turn_on
    target:
      entity_id: switch.porch_light
- id: morning_pump
  alias: Pump in the morning
  triggers:
  - trigger: event
    event_type: tap
  conditions:
  - condition: time
    after: '06:00:00'
    before: '09:00:00'
  actions:
  - action: switch.turn_on
    target:
      entity_id: switch.pump
- id: added
  alias: Added condition
  triggers:
  - trigger: event
    event_type: tap
  actions:
  - action: switch.turn_off
    target:
      entity_id: switch.pump
- id: morning_fountain
  alias: Fountain in the morning
  triggers:
  - trigger: event
    event_type: gate
  conditions:
  - condition: time
    after: '06:00:00'
    before: '09:00:00'
  actions:
  - action: switch.turn_on
    target:
      entity_id: switch.fountain
- id: wrapped
  alias: Replaced action
  triggers:
  - trigger: event
    event_type: gate
  actions:
  - action: switch.turn_on
    target:
      entity_id: switch.sign
  - action: switch.turn_off
    target:
      entity_id: switch.fountain
- id: trigger
  alias: Added trigger
  triggers:
  - trigger: state
    entity_id: binary_sensor.sink_leak
    to: 'on'
  actions:
  - action: switch.turn_off
    target:
      entity_id: switch.mains
- id: heat
  alias: Several, first
  triggers:
  - trigger: event
    event_type: cold
  actions:
  - action: switch.turn_on
    target:
      entity_id: switch.heater
- id: cool
  alias: Several, second
  triggers:
  - trigger: event
    event_type: warm
  actions:
  - action: switch.turn_on
    target:
      entity_id: switch.cooler
- id: deleted
  alias: Deleted action
  triggers:
  - trigger: event
    event_type: shower
  actions:
  - if: "{{ trigger.id == 'gone' }}"
    then:
    - delay: 5
  - action: switch.turn_on
    target:
      entity_id: switch.towel_rail
- id: refused
  alias: Refused step
  triggers:
  - trigger: event
    event_type: dry
  actions:
  - action: switch.turn_on
    taget:
      entity_id: switch.sprinkler
- id: say_bins
  alias: Say bins
  triggers:
  - trigger: event
    event_type: breakfast
  actions:
  - action: script.say
    data:
      text: Bins
- id: say_bus
  alias: Say bus
  triggers:
  - trigger: event
    event_type: breakfast
  actions:
  - action: script.say
    data:
      text: Bus
