# A dashboard of Home Assistant's own cards, which needs no editing for your policies.
# Add a dashboard, open its raw configuration editor, and paste this in.
title: House Rules
views:
  - title: House Rules
    path: house-rules
    icon: mdi:home-heart
    type: sections
    sections:
      - type: grid
        cards:
          - type: heading
            heading: Now
          - type: tile
            entity: sensor.house_rules_violations
            name: Violations
          - type: tile
            entity: sensor.house_rules_conflicts
            name: Conflicts
            tap_action:
              action: navigate
              navigation_path: /house_rules/conflicts
          - type: markdown
            content: |-
              {% macro text(value) -%}
                {{ value | regex_replace('\\s+', ' ') | regex_replace('([!-/:-@[-`{-~])', '\\\\\\1') }}
              {%- endmacro %}
              {% set device = device_id('sensor.house_rules_violations') -%}
              {% set sensors = (device_entities(device) if device else []) | select('match', 'binary_sensor[.]') | list -%}
              {% set listed = state_attr('sensor.house_rules_violations', 'unchecked') or [] -%}
              {% set unchecked = (expand(sensors) | map(attribute='entity_id') | reject('has_value') | list
                   + listed | map('regex_replace', '^', 'binary_sensor.house_rules_') | list)
                   | unique | reject('is_state', 'on') | sort -%}
              {% for policy in expand(sensors) if policy.state == 'on' %}
              **{{ text(policy.name.removeprefix('House Rules ')) }}**
              {% for each in policy.attributes.violations %}
              - {{ text(each.message) }}, since {{ each.start | as_timestamp | timestamp_custom('%a %H:%M') }}
                {{- ' (acknowledged)' if each.acknowledged else ' (snoozed)' if each.snoozed_until else '' }}
                {%- if each.get('unchecked_since') -%}
                , unchecked since {{ each.unchecked_since | as_timestamp | timestamp_custom('%a %H:%M') }}
                {%- endif %}
              {%- endfor %}
              {%- set more = policy.attributes['count'] - policy.attributes.violations | count %}
              {{ '- and %d more' % more if more else '' }}
              {% else %}
              {% if not has_value('sensor.house_rules_violations') -%}
              House Rules is not running.
              {%- elif not is_state('sensor.house_rules_violations', '0') -%}
              A policy whose sensor is disabled is broken.
              {%- elif not unchecked -%}
              No policy is broken.
              {%- endif %}
              {% endfor %}
              {%- if unchecked and has_value('sensor.house_rules_violations') %}
              **Not checked**
              {% for sensor in unchecked %}
              - {{ text((state_attr(sensor, 'friendly_name') or sensor.removeprefix('binary_sensor.house_rules_'))
                   .removeprefix('House Rules ')) }}
                {{- ' (it has a mistake)' if is_state(sensor, 'unavailable') else '' }}
              {%- endfor %}
              {% endif %}
          - type: markdown
            title: Blind spots
            content: |-
              {% macro text(value) -%}
                {{ value | regex_replace('\\s+', ' ') | regex_replace('([!-/:-@[-`{-~])', '\\\\\\1') }}
              {%- endmacro %}
              {% for policy in expand(integration_entities('house_rules')) if policy.attributes.get('blind_to') %}
              **{{ text(policy.name.removeprefix('House Rules ')) }}**
              {% for entity in policy.attributes.blind_to %}
              - {{ text(state_attr(entity, 'friendly_name') or area_name(entity) or entity) }}
                {{- ' has no reading' if '.' in entity and not has_value(entity)
                    else ' works, but lacks an area or a value that this policy needs' }}
              {%- endfor %}
              {%- set more = policy.attributes.blind_count - policy.attributes.blind_to | count %}
              {{ '- and %d more' % more if more else '' }}
              {% else %}
              {{ 'None.' if has_value('sensor.house_rules_violations') else 'Not known.' }}
              {% endfor %}
      - type: grid
        cards:
          - type: heading
            heading: Lately
          - type: history-graph
            title: Open violations
            hours_to_show: 48
            entities:
              - sensor.house_rules_violations
          - type: statistics-graph
            title: New violations each day
            chart_type: bar
            period: day
            days_to_show: 30
            stat_types: [change]
            hide_legend: true
            entities:
              - sensor.house_rules_violations_total
