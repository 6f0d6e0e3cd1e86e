"""Infers the type of a Jinja expression, where its source alone makes that certain."""

from collections import Counter
from collections.abc import Mapping
from enum import StrEnum

from jinja2 import nodes

from .symbols import Element


class Type(StrEnum):
    """The type of a Jinja expression. Each value is its name in messages."""

    NUMBER = "a number"
    TEXT = "text"
    STATE = "a state (which is text)"
    TEST = "true or false"
    LIST = "a list"
    DATETIME = "a date and time"
    DATE = "a date"
    TIME = "a time of day"
    DURATION = "a duration"
    ENTITY = "a state object"
    FUNCTION = "a function that is not called"


def _each(of: Type, names: str) -> dict[str, Type]:
    return dict.fromkeys(names.split(), of)


_CONSTANTS = {bool: Type.TEST, int: Type.NUMBER, float: Type.NUMBER, str: Type.TEXT}
#: The functions and filters whose result has one type, whatever they are given.
_RESULTS = {
    **_each(Type.DATETIME, "now utcnow today_at as_local"),
    **_each(Type.TEST, "is_state is_state_attr has_value is_number"),
    **_each(Type.NUMBER, "length count"),
    **_each(Type.TEXT, "lower upper title capitalize"),
    "timedelta": Type.DURATION,
    "list": Type.LIST,
}
#: The functions and filters that may give their default instead of this type.
_CONVERSIONS = {
    **_each(Type.NUMBER, "int float round as_timestamp"),
    **_each(Type.TEXT, "timestamp_custom timestamp_local timestamp_utc"),
    "as_datetime": Type.DATETIME,
    "as_timedelta": Type.DURATION,
    "states": Type.STATE,
}
_OF_A_STATE = {
    "state": Type.STATE,
    **_each(Type.TEXT, "name entity_id"),
    **_each(Type.DATETIME, "last_changed last_updated last_reported"),
}
_OF_A_VARIABLE = {
    **_OF_A_STATE,
    **_each(Type.TEXT, "id unit area floor device"),
    "value": Type.NUMBER,
    "labels": Type.LIST,
}
_ATTRIBUTES = {
    Type.ENTITY: _OF_A_STATE,
    Type.DATETIME: _each(Type.NUMBER, "year month day hour minute second"),
    Type.DURATION: _each(Type.NUMBER, "days seconds"),
}
_METHODS = {
    Type.DATETIME: {
        **_each(Type.NUMBER, "weekday isoweekday timestamp"),
        **_each(Type.TEXT, "strftime isoformat"),
        **_each(Type.DATETIME, "replace astimezone"),
        "time": Type.TIME,
        "date": Type.DATE,
    },
    Type.DURATION: {"total_seconds": Type.NUMBER},
}
_SUMS = {
    (Type.NUMBER, Type.NUMBER): Type.NUMBER,
    (Type.DATETIME, Type.DURATION): Type.DATETIME,
    (Type.DATE, Type.DURATION): Type.DATE,
    (Type.DURATION, Type.DURATION): Type.DURATION,
}


class TypeInference:
    """The type inference for the expressions of one template."""

    def __init__(self, tree: nodes.Template, variables: Mapping[str, object]) -> None:
        self._variables = variables
        stored = Counter(n.name for n in tree.find_all(nodes.Name) if n.ctx != "load")
        stored.update(macro.name for macro in tree.find_all(nodes.Macro))
        #: The names that the template sets, with the type of any that is set once.
        self._own: dict[str, Type | None] = dict.fromkeys(stored)
        for node in tree.find_all(nodes.Assign):
            if isinstance(node.target, nodes.Name) and stored[node.target.name] == 1:
                self._own[node.target.name] = self.of(node.node)

    def of(self, node: nodes.Node | None) -> Type | None:
        """Return the type of an expression, or None if that is not certain."""
        match node:
            case nodes.Const(value=value):
                return _CONSTANTS.get(type(value))
            case nodes.List() | nodes.Tuple():
                return Type.LIST
            case nodes.Compare() | nodes.Test() | nodes.Not():
                return Type.TEST
            case nodes.Concat():
                return Type.TEXT
            case nodes.Name(name=name) if self._is_global(name):
                return Type.FUNCTION if name in ("now", "utcnow") else None
            case nodes.Name(name=name):
                return Type.TEXT if self._is_variable(name) else self._own.get(name)
            case nodes.Getattr(node=owner, attr=name):
                return self._of_attribute(owner, name)
            case nodes.Call(node=nodes.Getattr(node=owner, attr=name)):
                return _METHODS.get(self.of(owner) or Type.TEXT, {}).get(name)
            case nodes.Call(node=nodes.Name(name=name)) if self._is_global(name):
                return self._of_result(name, [*node.args[1:], *node.kwargs])
            case nodes.Filter(name=name):
                return self._of_result(name, [*node.args, *node.kwargs])
            case nodes.Neg(node=inner) if self.of(inner) is Type.NUMBER:
                return Type.NUMBER
            case nodes.BinExpr(left=left, right=right):
                return _of_arithmetic(node.operator, self.of(left), self.of(right))
        return None

    def _is_global(self, name: str) -> bool:
        return name not in self._own and name not in self._variables

    def _is_variable(self, name: str) -> bool:
        bound = self._variables.get(name)
        return name not in self._own and isinstance(bound, Element)

    def _of_attribute(self, owner: nodes.Node, name: str) -> Type | None:
        match owner:
            case nodes.Name(name=variable) if self._is_variable(variable):
                return _OF_A_VARIABLE.get(name)
            case nodes.Getattr(node=nodes.Name(name="states")):
                return Type.ENTITY if self._is_global("states") else None
        if (whole := self.of(owner)) is None:
            return None
        if whole is Type.FUNCTION or name in _METHODS.get(whole, ()):
            return Type.FUNCTION
        return _ATTRIBUTES.get(whole, {}).get(name)

    def _of_result(self, name: str, options: list[nodes.Node]) -> Type | None:
        result = _CONVERSIONS.get(name)
        if name == "timestamp_custom":
            options = options[2:]  # after its format and its time zone
        values = (o.value if isinstance(o, nodes.Keyword) else o for o in options)
        has_no_other = all(self.of(value) is result for value in values)
        return _RESULTS.get(name) or (result if has_no_other else None)


def _of_arithmetic(operator: str, left: Type | None, right: Type | None) -> Type | None:
    if left is None or right is None:
        return None
    if operator == "-" and left is right and left in (Type.DATETIME, Type.DATE):
        return Type.DURATION
    if operator in ("+", "-"):
        return _SUMS.get((left, right))
    return Type.NUMBER if left is right is Type.NUMBER else None
