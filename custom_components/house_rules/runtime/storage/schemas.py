"""The parts that the schemas of several stores have in common."""

import probatio as vol

TIME = vol.Any(int, float)
TIME_OR_NONE = vol.Any(None, TIME)
#: The keys of `Trace.stored`.
TRACE: dict[object, object] = {
    vol.Optional("worst"): vol.ExactSequence([TIME, TIME, TIME, str]),
    vol.Optional("readings"): str,
}
BINDING = {vol.Optional(str): str}
