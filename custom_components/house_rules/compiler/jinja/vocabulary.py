"""The names that Home Assistant's templates know, and a check that a policy's exist."""

from collections.abc import Collection

from homeassistant.core import valid_entity_id
from homeassistant.helpers.template import TemplateEnvironment
from jinja2 import nodes

from ...model.errors import ConfigError, closest
from .members import check_field
from .scope import Scope
from .symbols import Element

#: Used only to parse and to list names, never to render.
ENVIRONMENT = TemplateEnvironment(None)

# The names that an environment has only when it is given a running instance.
_LOOKUPS = {
    *("area_devices", "area_entities", "area_id", "area_name", "closest"),
    *("config_entry_attr", "config_entry_id", "device_attr", "device_entities"),
    *("device_id", "device_name", "entity_name", "expand", "floor_areas"),
    *("floor_entities", "floor_id", "floor_name", "has_value", "issue", "labels"),
    *("integration_entities", "label_areas", "label_description", "label_devices"),
    *("label_entities", "label_id", "label_name", "relative_time", "state_attr"),
    *("state_attr_translated", "state_translated", "states", "time_since"),
    *("time_until", "timedelta_string", "today_at"),
}
_PREDICATES = {"is_device_attr", "is_hidden_entity", "is_state", "is_state_attr"}

GLOBALS = frozenset(
    {*ENVIRONMENT.globals, *_LOOKUPS, *_PREDICATES}
    | {"areas", "distance", "floors", "issues", "now", "utcnow"}
)
FILTERS = frozenset({*ENVIRONMENT.filters, *_LOOKUPS})
TESTS = frozenset({*ENVIRONMENT.tests, *_PREDICATES, "has_value"})

#: The functions, filters and tests that raise an error in a limited template.
NOT_WHEN_LIMITED = frozenset(
    {"area_id", "area_name", "device_attr", "device_id", "device_name", "entity_name"}
    | {"floor_id", "floor_name", "label_id", "label_name", *_PREDICATES}
    | {"closest", "distance", "expand", "has_value", "states", "state_attr"}
    | {"state_attr_translated", "state_translated", "now", "utcnow", "today_at"}
    | {"relative_time", "time_since", "time_until", "timedelta_string"}
    | {"base64_decode", "base64_encode", "md5", "sha1", "sha256", "sha512"}
)

#: The functions that read an entity, with the arguments that each must be given.
READERS = {
    "states": ("entity",),
    "has_value": ("entity",),
    "is_state": ("entity", "state"),
    "state_attr": ("entity", "attribute"),
    "is_state_attr": ("entity", "attribute", "value"),
}
_LIMITED = "within: TIME, at_most: LIMIT"
#: What people try as functions, each with the form of a policy that does it.
_FORMS_OVER_TIME = {
    **dict.fromkeys(("mean", "avg", "average"), f"mean: VALUE, {_LIMITED}"),
    **dict.fromkeys(("change", "delta", "derivative"), f"change: VALUE, {_LIMITED}"),
    **{form: f"{form}: VALUE, {_LIMITED}" for form in ("min", "max")},
    **{form: f"{form}: TEST, {_LIMITED}" for form in ("total_time", "starts")},
    "was": "was: TEST, within: TIME",
    "held": "held: TEST, for: TIME",
    "after": "after: TEST, until: TEST",
}
STATE_WORDS = {
    *("on", "off", "open", "closed", "locked", "unlocked", "home", "not_home"),
    *("heat", "cool", "idle", "playing", "unavailable", "unknown"),
}


def check_rendered_names(source: str, scope: Scope) -> None:
    """Check the names in a template that Home Assistant renders, such as a message.

    There a variable is also text, and a name may be tested for being defined.
    """
    tree = ENVIRONMENT.parse(source)
    tested = {
        node.node.name: None
        for node in tree.find_all((nodes.Test, nodes.Filter))
        if isinstance(node, nodes.Test | nodes.Filter)
        and node.name in ("defined", "undefined", "default", "d")
        and isinstance(node.node, nodes.Name)
        and node.node.name not in scope.variables
    }
    check_names(tree, scope.with_variables(tested), more_fields={"domain", *dir(str)})


def check_names(
    tree: nodes.Template, scope: Scope, more_fields: Collection[str] = ()
) -> None:
    """Raise a `ConfigError` for any name, filter, test or field that does not exist."""
    own = {name.name for name in tree.find_all(nodes.Name) if name.ctx != "load"}
    own |= {macro.name for macro in tree.find_all(nodes.Macro)}
    own |= {module.target for module in tree.find_all(nodes.Import)}
    for statement in tree.find_all(nodes.FromImport):
        own |= {name if isinstance(name, str) else name[1] for name in statement.names}
    names = {*own, *scope.variables, *scope.definitions.expressions, *GLOBALS}
    names |= {"loop", "caller", "varargs", "kwargs"}

    for node in tree.find_all(nodes.Expr):
        match node:
            case nodes.Name(name=name) if name in STATE_WORDS and name not in names:
                raise ConfigError(f"The state {name} needs quotes: write '{name}'")
            case nodes.Getattr(node=nodes.Name(name=domain), attr=name) if (
                domain not in names and f"{domain}.{name}" in scope.inventory.entities
            ):
                raise ConfigError(f"To read an entity, write states('{domain}.{name}')")
            case nodes.Call(node=nodes.Name(name=name)) if name in READERS.keys() - own:
                _check_reader(name, node)
            case nodes.Call(node=nodes.Name(name=name)) if name in FILTERS - names:
                raise ConfigError(f"'{name}' is a filter: write (value) | {name}")
            case nodes.Call(node=nodes.Name(name=name)) if _is_form(name, node, names):
                raise ConfigError(_use_the_form(name))
            case nodes.Filter(name=name) if _is_form(name, node, FILTERS):
                raise ConfigError(_use_the_form(name))
            case nodes.Name(name=name):
                _require("name", name, names)
            case nodes.Filter(name=name):
                _require("filter", name, FILTERS)
            case nodes.Test(name=name):
                _require("test", name, TESTS)
            case (
                nodes.Getattr(node=nodes.Name(name=variable), attr=key)
                | nodes.Getitem(
                    node=nodes.Name(name=variable), arg=nodes.Const(value=key)
                )
            ) if variable not in own and not (
                more_fields and (key in more_fields or isinstance(key, int))
            ):
                if isinstance(element := scope.variables.get(variable), Element):
                    check_field(variable, element, key)


def _is_form(name: str, use: nodes.Call | nodes.Filter, known: Collection[str]) -> bool:
    """Return whether a function or filter stands where a form over time is needed."""
    has_window = any(argument.key in ("within", "for") for argument in use.kwargs)
    return name in _FORMS_OVER_TIME and (has_window or name not in known)


def _use_the_form(name: str) -> str:
    return (
        "An expression sees only the present. To look back, write "
        f"{{{_FORMS_OVER_TIME[name]}}} in its place"
    )


def lacks_arguments(name: str, call: nodes.Call) -> bool:
    """Return whether one of the `READERS` is called with too few arguments."""
    given = len(call.args) + len(call.kwargs)
    return given < len(READERS.get(name, ())) and not (call.dyn_args or call.dyn_kwargs)


def _check_reader(name: str, call: nodes.Call) -> None:
    if lacks_arguments(name, call):
        needed = ", ".join(READERS[name])
        raise ConfigError(f"This needs more arguments: {name}({needed})")
    match call.args:
        case [nodes.Const(value=entity), *_] if not valid_entity_id(
            str(entity).lower()
        ):
            raise ConfigError(f"'{entity}' is not an entity id")


def _require(what: str, name: str, names: Collection[str]) -> None:
    if name not in names:
        raise ConfigError(
            f"The {what} '{name}' is not known", suggestion=closest(name, sorted(names))
        )
