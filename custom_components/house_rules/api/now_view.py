"""The command of the Now tab: each policy's status and open violations."""

from functools import partial

import probatio as vol
from homeassistant.core import HomeAssistant

from ..loaders.secrets.known_secrets import known_secrets
from ..logic.policy import Policy
from ..model.errors import ConfigError
from ..model.formatting import iso
from ..model.pacing import paced
from ..runtime.monitoring.watcher import Watcher
from ..runtime.runtime_data import RuntimeData
from ..runtime.violations.open_violations import Violation
from .element_names import named, sample
from .ws_command import OFFSET, PAGED, Json, command, page

POLICIES_A_PAGE = 50
VIOLATIONS_A_PAGE = 5
_MOST_ELEMENTS = 8
_MOST_SILENCES = 20
_ORDER = ("broken", "unchecked", "holds")
_SEVERITY_RANK = {"critical": 0, "warning": 1, "info": 2}


@command("now", PAGED | {vol.Optional("offsets", default=dict): {str: OFFSET}})
async def policies(hass: HomeAssistant, runtime: RuntimeData, message: Json) -> Json:
    """Return the policies, the broken ones first and then the unchecked ones.

    `offsets` page their violations.
    """
    status = {key: runtime.status(key) async for key in paced([*runtime.policies])}
    ordered = sorted(
        (policy for policy in runtime.policies.values() if policy.id in status),
        key=lambda p: (
            _ORDER.index(status[p.id]),
            status[p.id] != "holds" and _SEVERITY_RANK[p.severity],
        ),
    )
    shown = page(ordered, message["offset"], POLICIES_A_PAGE, lambda policy: policy)
    shown["items"] = [
        _policy(runtime, policy, message["offsets"].get(policy.id, 0))
        async for policy in paced(shown["items"])
    ]
    mistakes = [_mistake(hass, mistake) for mistake in runtime.policy_config.mistakes]
    return {
        "policies": shown,
        "broken": len(runtime.violations.counts),
        "unchecked": len(runtime.unchecked()),
        "mistakes": mistakes,
    }


def _policy(runtime: RuntimeData, policy: Policy, offset: int) -> Json:
    watcher, violations = runtime.watcher, [*runtime.violations.of(policy.id)]
    variables = [name for name, _ in policy.variables]
    silences = runtime.announcer.silences.of(policy.id)[:_MOST_SILENCES]
    return {
        "id": policy.id,
        "name": policy.name,
        "severity": policy.severity,
        "status": runtime.status(policy.id),
        "unchecked_because": runtime.reasons_unchecked(policy.id),
        "violations": page(
            violations, offset, VIOLATIONS_A_PAGE, partial(_violation, watcher)
        ),
        "silences": [
            {
                "type": kind,
                "until": iso(until),
                "elements": [named(watcher, e) for e in sorted(scope.elements)],
                # The actions go by a binding's elements, whichever variable has each.
                "binding": dict(zip(variables, sorted(scope.elements), strict=False)),
            }
            for kind, scope, until in silences
        ],
        "blind_to": sample(watcher, watcher.blind_to(policy.id)),
        "empty_sets": runtime.policy_repairs.empty_sets.get(policy.id, []),
    }


def _violation(watcher: Watcher, violation: Violation) -> Json:
    facts = violation.episode.facts[:_MOST_ELEMENTS]
    elements = dict.fromkeys((*violation.elements, *(fact.element for fact in facts)))
    blame = {each["entity_id"]: each for each in violation.blame if each["name"]}
    return violation.summary | {
        "message": violation.current,
        "elements": [
            named(watcher, element) | {"blame": blame.get(element)}
            for element in [*elements][:_MOST_ELEMENTS]
        ],
    }


def _mistake(hass: HomeAssistant, mistake: ConfigError) -> Json:
    place = mistake.location and mistake.location.relative_to(hass.config.config_dir)
    text = known_secrets(hass).error(mistake.explanation)
    return {"where": place and str(place), "text": text}
