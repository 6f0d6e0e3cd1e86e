"""Turns automations into the analyser's rules: see `analysis.rules`.

| Modules | What they know |
|---|---|
| `automations` | an automation's triggers, variables and conditions |
| `syntax`, `variables`, `gaps` | spellings, the values of variables, what is opaque |
| `triggers*` | when each kind of trigger fires |
| `actions`, `waits`, `timeline` | the building blocks, as one list of guarded steps |
| `calls`, `targets`, `library` | calls of actions, scripts and scenes |
| `effects*` | what each action does to an entity |
| `policies`, `policy_conditions` | what our own conditions and triggers ask |
| `responses` | `on_violation` and `on_restore`, as automations |
| `edits`, `conditions` | how a fix is written in YAML |
"""
