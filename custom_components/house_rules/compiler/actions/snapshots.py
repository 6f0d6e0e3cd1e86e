"""The scenes that `scene.create` makes, which put entities back as they were."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ...analysis.rules import Write, payload, reading
from ...logic import build, fields
from ...logic.formula import Const, Formula
from ...logic.polarity import conjuncts
from ...model.configuration import Yaml
from ...model.yaml_nodes import as_mapping
from ...model.yaml_values import is_template, split_ids
from .. import automation_syntax as syntax
from ..context.shared_definitions import SharedDefinitions
from ..jinja.symbols import Untranslatable, constant, lift
from .step_collector import StepCollector

#: The attributes that a scene restores, besides the state.
_ATTRIBUTES = {
    "climate": "temperature target_temp_low target_temp_high preset_mode fan_mode "
    "swing_mode humidity",
    "cover": "current_position current_tilt_position",
    "fan": "percentage preset_mode oscillating direction",
    "humidifier": "humidity mode",
    "light": "brightness color_temp_kelvin rgb_color hs_color xy_color effect",
    "media_player": "source sound_mode volume_level is_volume_muted",
    "water_heater": "temperature",
}


def creations_in(tree: Yaml) -> tuple[tuple[str, Yaml], ...]:
    """Return the scene and the data of each `scene.create` whose id is plain text."""
    return tuple(
        (f"scene.{data['scene_id']}", data)
        for step in syntax.nodes(tree)
        if isinstance(step, Mapping) and syntax.action_of(step) == syntax.CREATE
        for data in [as_mapping(step.get("data") or step.get("data_template"))]
        if "scene_id" in data and not is_template(data["scene_id"])
    )


def wanted_states(entities: Any) -> dict[str, Yaml]:
    """Return the `entities` of `scene.apply` or `scene.create`, as a scene has them."""
    return {
        entity_id: state if isinstance(state, Mapping) else {"state": state}
        for entity_id, state in dict(constant(entities)).items()
    }


@dataclass(frozen=True, slots=True)
class _Creation:
    """A `scene.create` of the present run, with its writes if they are known."""

    guard: Formula
    writes: list[Write] | None


class Snapshots:
    """The created scenes that one run can turn on: its own, and those of other runs."""

    def __init__(
        self, definitions: SharedDefinitions, collector: StepCollector
    ) -> None:
        self._definitions, self._collector = definitions, collector
        self._own: dict[str, _Creation] = {}

    def create(self, data: Any, guard: Formula) -> None:
        """Note a `scene.create` of this run, with the readings of the present."""
        try:
            scene = f"scene.{constant(data['scene_id'])}"
        except Untranslatable, KeyError, TypeError:
            return
        try:
            writes = self._writes(data, reading)
        except Untranslatable:
            writes = None
        self._own[scene] = _Creation(guard, writes)

    def writes(self, scene: str, guard: Formula) -> list[Write] | None:
        """Return what a scene sets when it is turned on under a guard, if known."""
        own = self._own.get(scene)
        if own and {*conjuncts(own.guard)} <= {*conjuncts(guard), Const(True)}:
            return own.writes
        creations = self._definitions.creations(scene)
        if not creations or any(map(is_template, syntax.nodes(creations))):
            return None
        source = f"snapshot:{scene}"
        last = build.default(self._collector.value(payload(source, "last")), Const(0))
        chosen = [build.compare("==", last, Const(n)) for n in range(1, len(creations))]
        chosen.insert(0, build.negate(build.any_of(chosen)))

        def saved(entity_id: str, name: str) -> Formula:
            return payload(source, f"{entity_id} {name}")

        return [
            replace(write, when=build.all_of([test, write.when]))
            for test, data in zip(chosen, creations, strict=True)
            for write in self._writes(lift(data), saved)
        ]

    def _writes(self, data: Any, saved: Callable[[str, str], Formula]) -> list[Write]:
        wanted = wanted_states(data.get("entities", {}))
        named = split_ids(constant(data.get("snapshot_entities", ())))
        return [
            *self._definitions.set_states(
                {e: state for e, state in wanted.items() if e not in named}
            ),
            *(w for entity_id in named for w in self._restoring(entity_id, saved)),
        ]

    def _restoring(
        self, entity_id: str, saved: Callable[[str, str], Formula]
    ) -> Iterator[Write]:
        def was(name: str) -> Formula:
            value: Formula = self._collector.value(saved(entity_id, name))
            return value

        def setting(state: str) -> Iterable[Write]:
            return self._definitions.set_states({entity_id: {"state": state}})

        home, state = self._definitions.home, was(fields.RAW_STATE)
        if (listed := home.domain(reading(entity_id)).states) is None:
            there = build.definitely(
                build.compare("not in", state, Const(fields.NO_VALUE))
            )
            text = build.apply("text", state)
            for write in setting("0"):
                if write.field == fields.RAW_STATE:
                    yield replace(write, value=text, when=there)
            return
        for each in listed:
            test = build.definitely(build.compare("==", state, Const(each)))
            for write in setting(each):
                yield replace(write, when=build.all_of([test, write.when]))
        for name in _ATTRIBUTES.get(entity_id.partition(".")[0], "").split():
            value = was(field := fields.ATTRIBUTE + name)
            for member in home.expand(entity_id):
                yield Write(member, field, value, build.known(value), incidental=True)
