blueprint:
  name: "House Rules: daily digest"
  description: >-
    Once a day, says which policies were broken in the last 24 hours, and how often.
  domain: automation
  source_url: https://github.com/OWNER/ha-house-rules/blob/main/blueprints/automation/house_rules/digest.yaml
  homeassistant:
    min_version: 2026.10.0
  input:
    notify:
      name: Send with
      description: A notify action, such as notify.mobile_app_pixel.
      selector:
        text:
    at:
      name: Time
      default: "19:00:00"
      selector:
        time:
    good_news:
      name: Also when nothing was broken
      default: false
      selector:
        boolean:

triggers:
  - trigger: time
    at: !input at

variables:
  good_news: !input good_news

actions:
  - action: house_rules.episodes
    data:
      limit: 2000
    response_variable: log
  - variables:
      digest: |-
        {% set since = now() - timedelta(days=1) -%}
        {% for policy, episodes in log.episodes | groupby('policy') -%}
          {% set still_open = episodes | selectattr('end', 'none') | list -%}
          {% set count = still_open | count + episodes | map(attribute='end') | select
               | map('as_datetime') | select('gt', since) | list | count -%}
          {% set name = state_attr('binary_sensor.house_rules_' ~ policy, 'friendly_name') -%}
          {% if count -%}
            {{ (name or policy).removeprefix('House Rules ') }}: broken
            {{- ' once' if count == 1 else ' %d times' % count }}
            {{- ', and still is. ' ~ still_open[0].message if still_open else '' }}
        {% endif -%}
        {% endfor %}
  - condition: template
    value_template: "{{ good_news or digest != '' }}"
  - action: !input notify
    data:
      title: "House Rules: the last 24 hours"
      message: "{{ digest or 'No policy was broken.' }}"
