blueprint:
  name: "House Rules: escalation"
  description: >-
    Runs actions of your choice when a policy stays broken and nobody has
    acknowledged it. A snooze puts that off.
  domain: automation
  source_url: https://github.com/OWNER/ha-house-rules/blob/main/blueprints/automation/house_rules/escalation.yaml
  homeassistant:
    min_version: 2026.10.0
  input:
    patience:
      name: Wait for
      default:
        minutes: 15
      selector:
        duration:
    escalate:
      name: Actions
      description: Such as telling a neighbour. Templates can use the variables `title` and `message`.
      selector:
        action:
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

mode: parallel
max: 200

triggers:
  - trigger: house_rules.policy_broken
    options:
      policy: !input policy
      severity: !input severity

variables:
  title: "{{ trigger.name }}"
  message: "{{ trigger.message }}"
  sensor: "{{ trigger.event.data.entity_id | default('binary_sensor.house_rules_' ~ trigger.policy) }}"

actions:
  - repeat:
      sequence:
        - alias: Wait for this episode to end
          wait_for_trigger:
            - trigger: event
              event_type: house_rules_violation
              event_data:
                type: ended
                policy: "{{ trigger.policy }}"
                start: "{{ trigger.start }}"
                binding: "{{ trigger.binding }}"
          timeout: !input patience
        - variables:
            # The sensor lists the first ten episodes, and only counts the rest.
            # A policy that has stopped, or cannot be checked, has not been put right.
            answer: >-
              {% set listed = (state_attr(sensor, 'violations') or [])
                   | selectattr('binding', 'eq', trigger.binding) | first | default(none) %}
              {% set ended = wait.trigger.event.data if wait.completed else none %}
              {% if ended %} {{ 'later' if ended.reason == 'unknown' and not ended.acknowledged else 'over' }}
              {% elif not has_value(sensor) %} nobody
              {% elif listed is none %} {{ 'nobody' if state_attr(sensor, 'unanswered') else 'over' }}
              {% elif listed.acknowledged or listed.start != trigger.start %} over
              {% elif listed.snoozed_until %} later
              {% else %} nobody
              {% endif %}
        - if: "{{ answer == 'later' }}"
          then:
            - alias: Do not spin, however short the wait
              delay: 1
      until: "{{ answer != 'later' }}"
  - condition: template
    value_template: "{{ answer == 'nobody' }}"
  - variables:
      message: >-
        {% set is_unchecked = not has_value(sensor) or (state_attr(sensor, 'violations') or [])
             | selectattr('binding', 'eq', trigger.binding)
             | map(attribute='unchecked_since', default=none) | select | list %}
        {{ trigger.message }}{{ ' (it cannot be checked now)' if is_unchecked else '' }}
  - sequence: !input escalate
