"""The parts that the schemas of several stores have in common."""

import probatio as vol

TIME = vol.Any(int, float)
TIME_OR_NONE = vol.Any(None, TIME)
BINDING = {vol.Optional(str): str}
