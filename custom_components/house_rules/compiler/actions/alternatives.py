"""Lists the names and targets that a step with templates can have."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

from ...analysis.rules import unpinned
from ...logic import build, fields
from ...logic.formula import TRUE, And, Apply, Compare, Const, Field, Formula, Or, Value
from ...model.configuration import Yaml
from ..context.variable_values import Case, cases
from ..effects.analysis_home import AnalysisHome
from ..effects.entity_actions import EFFECTS
from ..jinja.symbols import ConditionalSymbol, Untranslatable
from .step_collector import StepCollector

#: The most actions or entities that a name such as `light.lamp_{{ n }}` may stand for.
MOST_MATCHES = 24

type Names = Callable[[str], Iterable[str]]
"""Lists names, among which are all that there are in a domain, if it can."""

_ACTIONS = [
    *(f"{domain}.{name}" for domain, names in EFFECTS.items() for name in names),
    *(f"homeassistant.{name}" for name in ("turn_on", "turn_off", "toggle")),
]


class Alternatives:
    """A lister of the values that the templates of one run's steps can give."""

    def __init__(
        self, home: AnalysisHome, collector: StepCollector, started: Formula
    ) -> None:
        """`started` is what is true whenever the run starts."""
        self._home, self._collector, self._started = home, collector, started

    def actions(self, symbol: Any, guard: Formula) -> list[Case]:
        """Return the names that an action can have under a guard."""
        return self._cases(symbol, guard, self._actions)

    def targets(self, symbol: Any, guard: Formula) -> list[Case]:
        """Return the values that a target can have under a guard."""
        return self._cases(symbol, guard, self._entities)

    def merged(self, parts: Sequence[Any]) -> Iterator[tuple[Formula, Yaml]]:
        """Yield the mappings that some parts of a step can make up together."""
        for index, part in enumerate(parts):
            if isinstance(part, ConditionalSymbol):
                fails = build.negate(part.test)
                for test, side in ((part.test, part.then), (fails, part.otherwise)):
                    chosen = [*parts[:index], side, *parts[index + 1 :]]
                    for inner, merged in self.merged(chosen):
                        yield build.all_of([self._collector.test(test), inner]), merged
                return
            if not isinstance(part, Mapping):
                raise Untranslatable
        yield TRUE, {key: value for part in parts for key, value in part.items()}

    def _cases(self, symbol: Any, guard: Formula, names: Names) -> list[Case]:
        found = cases(symbol, partial(self._values, guard, names))
        return [(self._collector.test(test), value) for test, value in found]

    def _values(self, guard: Formula, names: Names, node: Formula) -> Sequence[Value]:
        match node:
            case Apply("concat", (Const(str(start)), *_, last)) if "." in start:
                end = str(last.value) if isinstance(last, Const) else ""
                known = names(start.partition(".")[0])
                found = [n for n in known if n.startswith(start) and n.endswith(end)]
                return found if len(found) <= MOST_MATCHES else ()
        if not isinstance(field := unpinned(node), Field):
            return ()
        is_state = field.name == fields.RAW_STATE
        if is_state and (listed := self._home.domain(field).states):
            return listed
        now = self._collector.value(node)
        return _allowed(self._started, now) or _allowed(guard, now)

    def _actions(self, domain: str) -> Iterable[str]:
        if domain == "script":
            return self._home.configuration.scripts
        return _ACTIONS

    def _entities(self, domain: str) -> Iterable[str]:
        configuration = self._home.configuration
        if domain == "script":
            return configuration.scripts
        inventory = configuration.inventory
        return inventory.entities if inventory.complete else ()


@lru_cache(maxsize=1 << 12)
def _allowed(test: Formula, reading: Formula) -> tuple[Value, ...]:
    """Return the values to which a test confines a reading; none if it does not."""
    match test:
        case Compare("==", left, Const(value)) if left is reading:
            return (value,)
        case Compare("in", left, Const(tuple() as values)) if left is reading:
            return values
        case And(operands):
            return next(filter(None, (_allowed(o, reading) for o in operands)), ())
        case Or(operands):
            found: dict[Value, None] = {}
            for operand in operands:
                if not (values := _allowed(operand, reading)):
                    return ()
                found |= dict.fromkeys(values)
            return tuple(found)
    return ()
