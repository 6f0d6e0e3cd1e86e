blueprint:
  name: "House Rules: spoken announcement"
  description: >-
    Says on your speakers that a policy is broken. At night, only if it is critical.
  domain: automation
  source_url: https://github.com/OWNER/ha-house-rules/blob/main/blueprints/automation/house_rules/announcement.yaml
  homeassistant:
    min_version: 2026.10.0
  input:
    voice:
      name: Voice
      selector:
        entity:
          filter:
            domain: tts
    speakers:
      name: Speakers
      selector:
        entity:
          multiple: true
          filter:
            domain: media_player
    after:
      name: Speak from
      default: "08:00:00"
      selector:
        time:
    before:
      name: Speak until
      default: "22:00:00"
      selector:
        time:
    policy:
      name: Policies
      description: The policies to follow. With none, all of them.
      default: []
      selector:
        entity:
          filter:
            integration: house_rules
            domain: binary_sensor
            device_class: problem
          multiple: true
    severity:
      name: Severities
      default: [warning, critical]
      selector:
        select:
          multiple: true
          options: [info, warning, critical]

mode: queued
max: 100

triggers:
  - trigger: house_rules.policy_broken
    options:
      policy: !input policy
      severity: !input severity

conditions:
  - alias: It is neither acknowledged nor snoozed
    condition: template
    value_template: "{{ not trigger.acknowledged and not trigger.snoozed_until }}"
  - or:
      - "{{ trigger.severity == 'critical' }}"
      - condition: time
        after: !input after
        before: !input before

actions:
  - alias: Of many at once, three are enough, unless they are critical
    condition: template
    value_template: >-
      {{ trigger.severity == 'critical' or now() - trigger.event.time_fired < timedelta(seconds=25) }}
  - action: tts.speak
    target:
      entity_id: !input voice
    data:
      media_player_entity_id: !input speakers
      message: "{{ trigger.message }}"
  - alias: Let the speakers finish
    delay: 10
