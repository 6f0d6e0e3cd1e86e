blueprint:
  name: "House Rules: daily digest"
  description: >-
    Once a day, says which policies were broken in the last 24 hours and how often,
    and which cannot be checked.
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
          {% set sensor = 'binary_sensor.house_rules_' ~ policy -%}
          {% set name = state_attr(sensor, 'friendly_name') -%}
          {% set open_now = state_attr(sensor, 'violations') or [] -%}
          {% set is_unchecked = open_now
               and open_now | map(attribute='unchecked_since', default=none) | reject | list == [] -%}
          {% if count -%}
            {{ (name or policy).removeprefix('House Rules ') }}: broken
            {{- ' once' if count == 1 else ' %d times' % count }}
            {%- if still_open -%}
              , and still {{ 'was when it could last be checked' if is_unchecked else 'is' }}. {{ still_open[0].message }}
            {%- endif %}
        {% endif -%}
        {% endfor -%}
        {% set device = device_id('sensor.house_rules_violations') -%}
        {% set sensors = (device_entities(device) if device else []) | select('match', 'binary_sensor[.]') | list -%}
        {% set listed = state_attr('sensor.house_rules_violations', 'unchecked') or [] -%}
        {% set unchecked = (expand(sensors) | map(attribute='entity_id') | reject('has_value') | list
             + listed | map('regex_replace', '^', 'binary_sensor.house_rules_') | list)
             | unique | reject('is_state', 'on') | sort -%}
        {% for sensor in unchecked -%}
          {{ (state_attr(sensor, 'friendly_name') or sensor.removeprefix('binary_sensor.house_rules_'))
             .removeprefix('House Rules ') }}:
          {{- ' is not being watched' if is_state(sensor, 'unavailable') else ' cannot be checked' }}
        {% endfor %}
  - condition: template
    value_template: "{{ good_news or digest != '' }}"
  - action: !input notify
    data:
      title: "House Rules: the last 24 hours"
      message: "{{ digest or 'No policy was broken.' }}"
