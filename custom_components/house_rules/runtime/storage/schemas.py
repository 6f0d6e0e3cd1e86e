"""The parts that the schemas of several stores have in common."""

import probatio as vol

from ...report.readings import Trace

TIME = vol.Any(int, float)
TIME_OR_NONE = vol.Any(None, TIME)


def _readings(text: str) -> str:
    Trace.from_stored({"worst": [0, 0, 0, ""], "readings": text})
    return text


#: The keys of `Trace.stored`.
TRACE: dict[object, object] = {
    vol.Optional("worst"): vol.ExactSequence([TIME, TIME, TIME, str]),
    vol.Optional("readings"): _readings,
}
BINDING = {vol.Optional(str): str}
