"""Turns automations into the analyser's rules: see `analysis.rules`.

`triggers` and `effects` know what each trigger and action means:

    triggers.translate_trigger(config: Yaml, index: int, scope: Scope)
        -> list[tuple[Trigger, variable]]

One raw, enabled trigger in old or new syntax, at `index` among the automation's.
There is one result for each entity or time that it lists, and `variable` is what
`scope` takes as the value of `trigger`. In it, `from_state` is pinned to `BEFORE`,
and `to_state` and payloads to `FIRED`. It never raises: an unknown trigger has
`modelled=False` and a source that only an equal trigger shares.

    effects.writes_of(action: str, entity: Entity, data: Mapping[str, Formula])
        -> tuple[Write, ...] | None

What `light.turn_on`, `homeassistant.toggle` or the like does to one entity, which
is never a group, script or scene. Lists in `data` are tuples, and mappings opaque.
It is empty if the action leaves that entity as it is, and None if that is not known.

    effects.is_inert(action: str) -> bool

Whether an action sets no entity, whatever its data: a notification or a log line.

    effects.scene_writes(entity: Entity, wanted: Yaml) -> tuple[Write, ...] | None

What a scene does to an entity for which it gives `state` and any attributes.

    effects.device_action(config: Yaml, inventory: Inventory)
        -> tuple[str, str, Yaml] | None

The action, entity id and data that a device action stands for.

    effects.domain_of(entity: Entity) -> Domain

The states that an entity can have. It lists them only if it is sure of them all.
"""
