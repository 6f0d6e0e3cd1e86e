"""The scenes, groups and targets that all of a home's automations share."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache

from ...analysis.rules import TIMER_LENGTH, Write
from ...logic import build, fields
from ...logic.formula import Const, Formula, Opaque
from ...model.configuration import Yaml
from ...model.errors import ConfigError
from ...model.yaml_values import parse_duration
from ..effects.action_effects import writes_of
from ..effects.analysis_home import AnalysisHome
from ..effects.group_actions import forwarded
from ..effects.scene_effects import scene_writes
from ..effects.terms import EntityCall
from ..jinja.scope import Scope
from ..jinja.symbols import PartialObject, Untranslatable, constant, lift
from .targets import TargetResolver

#: A run's `context` variable. Runs use its id to match replies to a notification.
_CONTEXT = PartialObject(
    {"id": Const("(this run)")}, Opaque("value", "{# context #}", (), ())
)


class SharedDefinitions:
    """The scenes, groups, targets and template scope that all automations share.

    It gives the writes of a scene or action, with groups expanded to their members.
    """

    def __init__(self, home: AnalysisHome) -> None:
        self.home = home
        configuration = home.configuration
        self.targets = TargetResolver(home)
        self.scope = Scope(
            configuration.inventory,
            variables={"context": _CONTEXT},
            groups=configuration.groups,
        )
        self.automations = {a.entity_id: a.config for a in configuration.automations}
        # The compiler sets these three, so that its memo sees them being read.
        #: Gives the data of each `scene.create` of a scene.
        self.creations: Callable[[str], tuple[Yaml, ...] | None] = lambda _: None
        #: Gives the names that a script needs, by its entity id.
        self.needs: Callable[[str], frozenset[str] | None] = lambda _: None
        #: Gives the actions of a script that only calls inert ones.
        self.inert_actions: Callable[[str], tuple[str, ...] | None] = lambda _: None
        self.scene = cache(lambda name: self.set_states(configuration.scenes[name]))
        #: The scripts that stand in for the home's while a fix is being tried.
        self.edited_scripts: Mapping[str, Yaml] = {}

    def script(self, entity_id: str) -> Yaml | None:
        """Return a script's YAML, if there is such a script."""
        edited = self.edited_scripts.get(entity_id)
        return edited or self.home.configuration.scripts.get(entity_id)

    def set_states(self, states: Mapping[str, Yaml]) -> tuple[Write, ...]:
        """Return the writes of a scene."""
        return tuple(
            self._as_stored(write)
            for entity_id, wanted in states.items()
            for member in self.home.expand(entity_id)
            for write in scene_writes(self.home.entity(member), wanted)
        )

    def writes(
        self,
        action: str,
        entity_id: str,
        data: Mapping[str, Formula],
        outer_groups: tuple[str, ...] = (),
    ) -> list[Write] | None:
        """Return what an action does to an entity and to its members, if known."""
        entity = self.home.entity(entity_id)
        own = () if entity.domain == "group" else writes_of(action, entity, data)
        if own is None:
            return None
        found = [*map(self._as_stored, own)]
        path = (*outer_groups, entity_id)
        members = self.home.configuration.groups.get(entity_id, ())
        for member in (member for member in members if member not in path):
            for test, passed, values in forwarded(action, EntityCall(entity, data)):
                if (writes := self.writes(passed, member, values, path)) is None:
                    return None
                found += (replace(w, when=build.all_of([test, w.when])) for w in writes)
        return found

    def timer_length(self, action: str, entity_id: str, data: Yaml) -> list[Write]:
        """Return a write of the seconds that a timer is started for, if known."""
        if action != "timer.start":
            return []
        configured = lift(self.home.entity(entity_id).capabilities.get("duration"))
        try:
            seconds = parse_duration(constant(data.get("duration", configured)))
        except ConfigError, Untranslatable:
            return []
        return [Write(entity_id, TIMER_LENGTH, Const(seconds), incidental=True)]

    def _as_stored(self, write: Write) -> Write:
        """Return a write with a numeric state formatted as Home Assistant does."""
        if (
            write.field != fields.RAW_STATE
            or not self.home.domain(write.target).numeric
        ):
            return write
        value = build.apply("number", write.value)
        if write.entity.startswith("counter."):
            value = build.apply("truncate", value)
        return replace(write, value=build.apply("text", value))
