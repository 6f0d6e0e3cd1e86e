"""Gives the response data that a scenario has for actions."""

from collections.abc import Iterator
from functools import partial

from homeassistant.core import ServiceCall, SupportsResponse

from ..compiler.policies.validation import within
from ..logic.policy import Location
from ..model.errors import ConfigError
from ..sandbox.timeline_recorder import plain
from .case_context import CaseContext
from .scenario import Act, Fields


class ActionResponses:
    """The source of actions' responses. It renders one anew for each call."""

    def __init__(self, context: CaseContext) -> None:
        self._context = context
        #: The first error in a response. Raising it would only end the caller's run.
        self.error: ConfigError | None = None

    def give(self, act: Act, location: Location | None) -> None:
        """Have an action respond from now on, or raise a `ConfigError` if it cannot."""
        simulation = self._context.simulation
        services = simulation.hass.services
        domain, _, name = act.subject.partition(".")
        if (
            services.has_service(domain, name)
            and services.supports_response(domain, name) is SupportsResponse.NONE
        ):
            raise ConfigError(f"{act.subject} never gives a response", at=location)
        simulation.answer(act.subject, partial(self._render, act.data, location))

    def _render(
        self, response: Fields, location: Location | None, call: ServiceCall
    ) -> Fields:
        try:
            with within(location):
                rendered: Fields = self._context.render(response, data=plain(call.data))
        except ConfigError as error:
            self.error = self.error or error
            return {}
        return rendered

    def notes(self) -> Iterator[str]:
        """Yield a note for each action whose response the case needed, and lacked."""
        called = {e.subject for e in self._context.entries if e.kind == "action"}
        for action in sorted(called & self._context.simulation.unanswered):
            yield f"{action} gave an empty response. Give one in 'action_responses'."
