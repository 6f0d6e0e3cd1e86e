"""The small functions from which the tables of action effects are built."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from ...analysis.rules import Write, reading
from ...logic import build, fields
from ...logic.formula import FALSE, TRUE, UNKNOWN, Const, Formula, IfElse, Opaque, Value
from ...logic.functions import number
from ...model.inventory import Entity
from ..jinja.number_comparisons import numeral
from ..jinja.operators import as_number, as_text
from ..jinja.symbols import branch

#: What a climate entity returns to when it is turned on.
LAST_MODE = "last mode"
_UNFORESEEABLE = "{{# the {} of "


def is_last_mode(value: Opaque) -> bool:
    """Return whether a value is what `unforeseeable(LAST_MODE)` gives."""
    return value.source.startswith(_UNFORESEEABLE.format(LAST_MODE))


@dataclass(frozen=True, slots=True)
class EntityCall:
    """A call of an action for one entity: the entity, and the action's data."""

    entity: Entity
    data: Mapping[str, Formula]

    @property
    def state(self) -> Formula:
        """The entity's state before the action."""
        return reading(self.entity.id)

    def attribute(self, name: str) -> Formula:
        """Return one of the entity's attributes, before the action."""
        return reading(self.entity.id, fields.ATTRIBUTE + name)

    def limit(self, *names: str) -> Formula | None:
        """Return the first of some capabilities that the entity has, as a number."""
        found = (number(self.entity.capabilities.get(name)) for name in names)
        return next((numeral(value) for value in found if value is not None), None)

    @property
    def limits(self) -> tuple[Formula | None, Formula | None]:
        """The least and the most that the entity can be set to, where known."""
        return self.limit("min", "minimum"), self.limit("max", "maximum")

    def unforeseeable(
        self, what: str, kind: Literal["value", "test"] = "value"
    ) -> Formula:
        """Return something that only the device knows, the same for equal calls."""
        names = tuple(sorted(self.data))
        source = f"{_UNFORESEEABLE.format(what)}{self.entity.id} #}}"
        return Opaque(kind, source, names, tuple(self.data[n] for n in names))


type Term = Callable[[EntityCall], Formula | None]
"""A value that depends on the call. None if the call does not give it."""

type Effect = Callable[[EntityCall], Iterator[Write]]

type Actions = dict[str, Effect]
"""A domain's actions, by name."""


def per_case(convert: Callable[[Formula], Formula], value: Formula) -> Formula:
    """Convert each of the values that a template chooses between."""
    if isinstance(value, IfElse):
        sides = (per_case(convert, side) for side in (value.then, value.otherwise))
        return build.if_else(value.test, *sides)
    return convert(value)


def _number(value: Formula) -> Formula:
    result = as_number(value)
    if isinstance(result, Const) and isinstance(result.value, float):
        return numeral(result.value)
    return result


def given(key: str, convert: Callable[[Formula], Formula] = lambda v: v) -> Term:
    """Return the value of a key of the data."""
    return lambda call: per_case(convert, call.data[key]) if key in call.data else None


def amount(key: str) -> Term:
    """Return a key of the data as a number."""
    return given(key, _number)


def whole(key: str) -> Term:
    """Return a key of the data as a number, without its fraction."""
    return given(key, lambda value: build.apply("truncate", _number(value)))


def has(key: str) -> Term:
    """Return the test that the data has a key."""
    return lambda call: Const(key in call.data)


def word(key: str) -> Term:
    """Return a key of the data as text."""
    return given(key, lambda v: v if isinstance(v, Opaque) else as_text(v))


def flag(key: str) -> Term:
    """Return a key of the data as true or false."""
    return given(key, lambda value: build.apply("boolean", value))


def first(*terms: Term) -> Term:
    """Return the first of some terms that the call gives."""
    return lambda call: next((v for t in terms if (v := t(call)) is not None), None)


def percent_of(total: int, term: Term) -> Term:
    """Return a percentage of something, as a whole number."""

    def scale(value: Formula) -> Formula:
        product = build.apply("*", value, Const(total))
        return build.apply("round", build.apply("/", product, Const(100)))

    return lambda call: None if (v := term(call)) is None else per_case(scale, v)


def clamped(value: Formula, low: Formula | None, high: Formula | None) -> Formula:
    """Return a number, kept within any limits."""
    value = build.apply("max", value, low) if low else value
    return build.apply("min", value, high) if high else value


def stepped(current: Term, sign: str, step: Term, *limits: float) -> Term:
    """Return a number moved one step, and kept within some limits or the entity's."""

    def moved(call: EntityCall) -> Formula | None:
        if (size := step(call)) is None or (old := current(call)) is None:
            return None
        low, high = map(Const, limits) if limits else call.limits
        return clamped(build.apply(sign, old, size), low, high)

    return moved


def unforeseeable(what: str) -> Term:
    """Return a value that only the device knows."""
    return lambda call: call.unforeseeable(what)


def is_in(*states: str) -> Term:
    """Return the test that the entity was in one of some states."""
    return lambda call: build.any_of(
        build.compare("==", call.state, Const(state)) for state in states
    )


def is_zero(term: Term) -> Term:
    """Return the test that the call gives a term, and that it is 0."""

    def test(call: EntityCall) -> Formula:
        if (value := term(call)) is None:
            return FALSE
        return per_case(lambda v: build.compare("==", v, Const(0)), value)

    return test


def _value(term: Term | Value, call: EntityCall) -> Formula | None:
    return term(call) if callable(term) else Const(term)


def state(value: Term | str) -> Effect:
    """Set the state, if the call gives the value."""
    return _sets(fields.RAW_STATE, value)


def attribute(name: str, value: Term | Value) -> Effect:
    """Set an attribute, if the call gives the value."""
    return _sets(fields.ATTRIBUTE + name, value)


def _sets(field: str, term: Term | Value) -> Effect:
    def effect(call: EntityCall) -> Iterator[Write]:
        value = _value(term, call)
        # Home Assistant refuses a call whose value is not of the right kind.
        if value is not None and (value is not UNKNOWN or term is None):
            yield Write(call.entity.id, field, value)

    return effect


def both(*effects: Effect) -> Effect:
    """Combine several effects into one."""
    return lambda call: (write for effect in effects for write in effect(call))


NOTHING = both()
ON = state("on")
OFF = state("off")


def incidentally(*effects: Effect) -> Effect:
    """Combine effects, and mark their writes as side effects of the action."""
    return lambda call: (replace(w, incidental=True) for w in both(*effects)(call))


def when(test: Term, then: Effect, otherwise: Effect = NOTHING) -> Effect:
    """Choose between two effects. A field that both set gets a single write."""

    def effect(call: EntityCall) -> Iterator[Write]:
        condition = test(call) or FALSE
        sides = [{w.field: w for w in side(call)} for side in (then, otherwise)]
        if isinstance(condition, Const):
            yield from sides[condition is not TRUE].values()
            return
        for field, write in (sides[1] | sides[0]).items():
            yes, no = (side.get(field) for side in sides)
            guards = (w.when if w else FALSE for w in (yes, no))
            value = write.value
            if yes and no and yes.value is not no.value:
                value = build.if_else(condition, yes.value, no.value)
            always = yes and no and yes.when is no.when is TRUE
            guard = TRUE if always else branch(condition, *guards)
            incidental = all(w.incidental for w in (yes, no) if w)
            yield Write(write.entity, field, value, guard, incidental)

    return effect


def if_within(term: Term, limits: tuple[float, float] | None, then: Effect) -> Effect:
    """Refuse a call whose number is outside some limits, or else the entity's own."""

    def test(call: EntityCall) -> Formula:
        low, high = map(Const, limits) if limits else call.limits

        def fits(value: Formula) -> Formula:
            pairs = ((low, value), (value, high))
            return build.all_of(build.compare("<=", a, b) for a, b in pairs if a and b)

        return TRUE if (value := term(call)) is None else per_case(fits, value)

    return when(test, then)


def copies(term: Callable[[str], Term], *keys: str) -> Effect:
    """Set each attribute to the value that the data has under the same name."""
    return both(*(attribute(key, term(key)) for key in keys))


def changes(*names: str) -> Effect:
    """Set attributes to something that only the device knows."""
    return incidentally(*(attribute(name, unforeseeable(name)) for name in names))


def setters(term: Callable[[str], Term], *keys: str) -> Actions:
    """Return a `set_` action for each of some attributes."""
    return {f"set_{key}": copies(term, key) for key in keys}


def switched(on: Effect = ON, off: Effect = OFF, is_off: Term | None = None) -> Actions:
    """Return `turn_on`, `turn_off` and `toggle`."""
    toggle = when(is_off, on, off) if is_off else when(is_in("on"), off, on)
    return {"turn_on": on, "turn_off": off, "toggle": toggle}
