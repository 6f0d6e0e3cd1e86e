"""Records who is behind each of Home Assistant's contexts, as it does not itself."""

import re
from collections.abc import Callable, Container
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Literal, NamedTuple

from homeassistant.const import ATTR_ENTITY_ID, ATTR_ID, ATTR_NAME
from homeassistant.core import CALLBACK_TYPE, Context, Event, HomeAssistant, callback

#: How many recent contexts are remembered, besides those of watched states.
RECENT = 2000
#: A run that acts within this many seconds has not waited for anything.
PROMPT = 0.1
_LONGEST_CHAIN = 12
_ENTITY = re.compile(r"\b[a-z_]+\.\w+")
#: How a trigger describes the press of a button.
_PRESS = re.compile(
    r"state of ((event|button|input_button)\.\w+|sensor\.\w+_action)"
    r"|mqtt topic .+/action"
    r"|event '((zha|deconz|hue|lutron_caseta_button)_event|shelly\.click|tag_scanned"
    r"|zwave_js_value_notification|mobile_app_notification_action)'"
)

type Kind = Literal["automation", "script", "scene", "person", "policy"]


class Turn(NamedTuple):
    """One response of a policy, in a series of responses that trigger each other."""

    #: The policy's id, and its bound elements.
    subject: tuple[str, ...]
    #: `on_violation` or `on_restore`.
    key: str
    #: The policy's name.
    name: str
    #: The greater one wins a fight.
    strength: tuple[int, bool]


@dataclass(kw_only=True, slots=True)
class Actor:
    """The maker of a call: a person, or an automation, script, scene or response."""

    kind: Kind
    #: An entity id, a user's id or a policy's id.
    id: str
    name: str
    #: What findings call an automation or a response.
    key: str = ""
    #: The name of the person who did it, or who ran the script or scene.
    person: str = ""
    started: float = 0.0
    #: The id of the context that triggered it, and the trigger's description.
    cause: str = ""
    source: str = ""
    #: The id of the context in which a person asked for this, directly or not.
    request: str = ""
    #: The keys of the runs that led to this one with no delay, the earliest first.
    chain: tuple[str, ...] = ()
    #: Whether it called its latest action with no delay.
    is_prompt: bool = False
    #: For a response: the responses that alone led to it, and then itself.
    turns: tuple[Turn, ...] = ()

    @property
    def source_entity(self) -> str:
        """The entity whose change triggered it. `timer.finished` counts as one."""
        return found[0] if (found := _ENTITY.search(self.source)) else ""


class Actors:
    """A record, in bounded memory, of the `Actor` behind each recent context."""

    def __init__(
        self,
        hass: HomeAssistant,
        in_use: Callable[[], Container[str]],
        on_run: Callable[[Actor], None],
    ) -> None:
        """`in_use` gives the ids of the contexts that may yet be asked about."""
        self._hass = hass
        self._in_use = in_use
        self._on_run = on_run
        self._actors: dict[str, Actor] = {}
        self._capacity = 2 * RECENT
        #: Names by user id. A system user's name is empty.
        self._people: dict[str, str] = {}

    @callback
    def async_listen(self) -> list[CALLBACK_TYPE]:
        """Start listening, and return the callbacks that stop it."""
        listen = self._hass.bus.async_listen
        return [
            listen("automation_triggered", self._async_triggered),
            listen("script_started", self._async_script_started),
        ]

    def of(self, context: Context) -> Actor | None:
        """Return who is behind a context, or else behind its parent."""
        if actor := self._actors.get(context.id):
            return actor
        if (user_id := context.user_id) and (name := self._person(user_id)):
            return Actor(
                kind="person", id=user_id, name=name, person=name, request=context.id
            )
        return self._actors.get(context.parent_id or "")

    @callback
    def async_called(self, event: Event[Any], scene: str | None) -> Actor | None:
        """Return who called an action. `scene` is the scene that it sets, if any."""
        context = event.context
        if actor := self.of(context):
            actor.is_prompt = event.time_fired_timestamp - actor.started < PROMPT
            self.async_note(context, actor)
        if scene and (state := self._hass.states.get(scene)):
            self._async_attribute_to(context, "scene", scene, state.name)
        return actor

    @callback
    def async_note(self, context: Context, actor: Actor) -> None:
        """Remember who is behind a context."""
        self._actors[context.id] = actor
        if len(self._actors) > self._capacity:
            in_use, old = self._in_use(), len(self._actors) - RECENT
            for key in [key for key in islice(self._actors, old) if key not in in_use]:
                del self._actors[key]
            self._capacity = len(self._actors) + RECENT

    @callback
    def _async_triggered(self, event: Event[Any]) -> None:
        data, cause = event.data, event.context.parent_id or ""
        if (state := self._hass.states.get(str(data.get(ATTR_ENTITY_ID)))) is None:
            return
        name = str(data.get(ATTR_NAME) or state.name)
        actor = Actor(
            kind="automation",
            id=state.entity_id,
            name=name,
            key=str(state.attributes.get(ATTR_ID) or name),
            started=event.time_fired_timestamp,
            cause=cause,
            source=str(data.get("source", "")),
        )
        if parent := self._actors.get(cause):
            actor.request = parent.request
            if parent.key and self._follows_at_once(actor, parent):
                actor.chain = (*parent.chain, parent.key)[-_LONGEST_CHAIN:]
        if _PRESS.fullmatch(actor.source):
            actor.request = actor.request or cause or event.context.id
        self.async_note(event.context, actor)
        self._on_run(actor)

    def _follows_at_once(self, run: Actor, parent: Actor) -> bool:
        """Return whether a run followed another with no wait, except for a device."""
        if state := self._hass.states.get(run.source_entity):
            waited = run.started - state.last_updated_timestamp
            return parent.is_prompt and waited < PROMPT
        return run.started - parent.started < PROMPT

    @callback
    def _async_script_started(self, event: Event[Any]) -> None:
        entity_id, name = (str(event.data.get(k)) for k in (ATTR_ENTITY_ID, ATTR_NAME))
        self._async_attribute_to(event.context, "script", entity_id, name)

    @callback
    def _async_attribute_to(
        self, context: Context, kind: Kind, entity: str, name: str
    ) -> None:
        """Make a script or scene the actor, unless it is a step of another run."""
        if (actor := self.of(context)) is None:
            self.async_note(context, Actor(kind=kind, id=entity, name=name))
        elif actor.kind == "person":
            self.async_note(context, replace(actor, kind=kind, id=entity, name=name))

    def _person(self, user_id: str) -> str:
        async def async_look_up() -> None:
            if user := await self._hass.auth.async_get_user(user_id):
                self._people[user_id] = "" if user.system_generated else user.name or ""

        for person in self._hass.states.async_all("person"):
            if person.attributes.get("user_id") == user_id:
                return person.name
        if user_id not in self._people:
            # The users are in memory, so this ends at once.
            self._hass.async_create_task(async_look_up(), "user", eager_start=True)
        return self._people.get(user_id, "")
