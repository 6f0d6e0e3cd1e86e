"""Compiles Home Assistant's YAML into policies, and into rules for the analyser.

| Part | What it compiles |
|---|---|
| `automations` | each automation, into an `analysis.rules.Rule`: start here |
| `triggers/`, `conditions/`, `jinja/` | triggers, conditions and templates |
| `actions/` | a sequence of actions, into one list of guarded steps |
| `effects/` | what each action does to an entity |
| `context/` | targets, scenes, variables and the policies that automations refer to |
| `policies/` | the `house_rules:` blocks |
| `response_automations` | `on_violation` and `on_restore`, into automations |

`automation_syntax` reads an automation's YAML; `gaps` lists what was not understood.
"""
