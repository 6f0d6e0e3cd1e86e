"""Finds the steps and options that cannot work, or are wasted.

`targets`, `fields`, `modes` and `notification_keys` look at one call, `overwrites` at
calls that follow each other, and `idle_options` at what is written and has no effect.
"""

from collections.abc import Iterator

from ...yaml_changes import is_in_blueprint
from ..action_calls import calls_in
from ..home import Home
from ..outline import Outline
from ..slip import Slip
from .fields import refused_fields, values_not_offered
from .idle_options import idle_offsets, repeated_keys
from .modes import misspelt_modes
from .notification_keys import misspelt_keys
from .overwrites import overwrites
from .targets import absent_target, wrong_inputs, wrong_targets


def find(outline: Outline, home: Home) -> Iterator[Slip]:
    """Yield the slips of a routine's own YAML.

    Of a blueprint's steps, only the entities count: an empty input is never reached.
    """
    calls = []
    for call in calls_in(outline):
        if is_in_blueprint(call.step.node):
            yield from wrong_inputs(call, home)
        else:
            calls.append(call)
    for call in calls:
        yield from absent_target(call, calls, home)
        yield from wrong_targets(call, home)
        yield from refused_fields(call)
        yield from values_not_offered(call, home)
        yield from misspelt_modes(call, home)
        yield from misspelt_keys(call)
    yield from overwrites(calls, home)
    yield from idle_offsets(outline)
    yield from repeated_keys(outline)
