blueprint:
  name: "House Rules: phone notification"
  description: >-
    Tells a phone when a policy is broken, with Acknowledge and Snooze buttons, and
    takes the notification away when the policy holds again.
  domain: automation
  source_url: https://github.com/OWNER/ha-house-rules/blob/main/blueprints/automation/house_rules/phone.yaml
  homeassistant:
    min_version: 2026.10.0
  input:
    notify:
      name: Phone
      description: The notify action of a phone, or of a group of phones, such as notify.mobile_app_pixel.
      selector:
        text:
    snooze:
      name: Snooze for
      default:
        hours: 1
      selector:
        duration:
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
    id: broken
    options: &which
      policy: !input policy
      severity: !input severity
  - trigger: house_rules.policy_restored
    id: restored
    options: *which
  - trigger: event
    id: tap
    event_type: mobile_app_notification_action

# A button says all that a tap needs, so it still works after a restart:
# "HOUSE_RULES ANSWER AUTOMATION POLICY EPISODE".
variables:
  button: "{{ (trigger.event.data.action | default('') | string).split() if trigger.event is defined else [] }}"

conditions:
  - alias: A tap is on one of this automation's buttons
    condition: template
    value_template: >-
      {{ trigger.id != 'tap' or
         (button | length == 5 and button[0] == 'HOUSE_RULES' and button[2] == this.entity_id) }}

actions:
  - if: "{{ trigger.id == 'tap' }}"
    then:
      - &look_up
        alias: Find the button's episode, if it is still open
        sequence:
          - action: house_rules.episodes
            data:
              policy: "{{ button[3] }}"
              limit: 1000
            response_variable: log
          - variables:
              episode: >-
                {% for each in log.episodes if each.end is none
                     and (each.start ~ each.binding | dictsort) | md5 == button[4] %}
                  {{ each }}
                {% endfor %}
    else:
      - variables:
          episode: "{{ trigger.event.data }}"
  - alias: A late tap must not silence the next episode
    condition: template
    value_template: "{{ episode is mapping }}"
  - variables:
      tag: "house_rules_{{ (episode.policy ~ episode.binding | dictsort) | md5 }}"
      is_news: "{{ trigger.id == 'broken' and not episode.acknowledged and not episode.snoozed_until }}"
  - choose:
      - alias: The policy has only stopped applying, which is no all-clear
        conditions: >-
          {{ trigger.id == 'restored' and episode.lapsed | default(false)
             and not episode.acknowledged and not episode.snoozed_until }}
        sequence:
          - action: !input notify
            data:
              title: "{{ episode.name }}"
              message: "{{ episode.ending }}"
              data:
                tag: "{{ tag }}"
                group: house_rules
      - conditions: "{{ trigger.id == 'restored' }}"
        sequence:
          - &clear
            action: !input notify
            data:
              message: clear_notification
              data:
                tag: "{{ tag }}"
      - conditions: "{{ trigger.id == 'tap' and button[1] == 'ACKNOWLEDGE' }}"
        sequence:
          - action: house_rules.acknowledge
            data:
              policy: "{{ episode.policy }}"
              binding: "{{ episode.binding }}"
              duration: 0
          - *clear
      - conditions: "{{ trigger.id == 'tap' and button[1] == 'SNOOZE' }}"
        sequence:
          - action: house_rules.snooze
            data:
              policy: "{{ episode.policy }}"
              binding: "{{ episode.binding }}"
              duration: !input snooze
          - *clear
          - delay: !input snooze
          - alias: Let House Rules end the snooze
            delay: 1
          - *look_up
          - variables:
              is_news: >-
                {{ episode is mapping and
                   state_attr('binary_sensor.house_rules_' ~ button[3], 'unanswered') != 0 }}
  - condition: template
    value_template: "{{ is_news }}"
  - variables:
      about: >-
        {{ this.entity_id }} {{ episode.policy }}
        {{ (episode.start ~ episode.binding | dictsort) | md5 }}
      sensor: "binary_sensor.house_rules_{{ episode.policy }}"
      is_unchecked: >-
        {{ (state_attr(sensor, 'violations') or []) | selectattr('binding', 'eq', episode.binding)
           | map(attribute='unchecked_since', default=none) | select | list != [] }}
  - action: !input notify
    data:
      title: "{{ episode.name | default('Broken when last checked' if is_unchecked else 'Still broken') }}"
      message: "{{ episode.message }}"
      data:
        tag: "{{ tag }}"
        group: house_rules
        # Android would otherwise hold it back while the phone sleeps.
        priority: high
        ttl: 0
        # On an iPhone, only a critical one sounds through a Focus or the mute switch.
        push:
          interruption-level: >-
            {{ 'critical' if episode.severity | default(state_attr(sensor, 'severity')) == 'critical'
               else 'active' }}
        actions:
          - action: "HOUSE_RULES ACKNOWLEDGE {{ about }}"
            title: Acknowledge
          - action: "HOUSE_RULES SNOOZE {{ about }}"
            title: Snooze
