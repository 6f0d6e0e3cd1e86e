"""Pickles a series of large values, sending only the parts that are new each time."""

import pickle
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum
from io import BytesIO
from typing import Any, NamedTuple

#: The modules that the other process can import without importing an integration.
_SHARED = (
    __name__.removesuffix("worker.delta_pickle"),
    *("annotatedyaml.", "builtins.", "collections.", "copyreg.", "datetime."),
)
_PLAIN: tuple[Any, ...] = (int, float, list, tuple, set)


class Payload[T](NamedTuple):
    """A value to send to another process, and its parts that are pickled one by one.

    A part comes after any parts inside it, and never changes. One that was also in
    the last payload is not sent again, and arrives as the same object as then.
    """

    value: T
    parts: Iterable[object] = ()


class Packer:
    """An encoder of payloads, which leaves out the parts that the receiver has."""

    def __init__(self) -> None:
        #: What the other end has, by id. Holding on to it keeps those ids unique.
        self._sent: dict[int, object] = {}

    def pieces(self, payload: Payload[Any]) -> Iterator[bytes]:
        """Yield a payload as pickles, for an `Unpacker`."""
        kept = {}
        for part in payload.parts:
            if id(part) not in self._sent:
                yield self._dump((id(part), part))
            kept[id(part)] = self._sent[id(part)] = part
        yield self._dump(([*kept], payload.value))
        self._sent = kept

    def _dump(self, piece: object) -> bytes:
        _Pickler(buffer := BytesIO(), self._sent).dump(piece)
        return buffer.getvalue()


class Unpacker:
    """A decoder of what a `Packer` sends. It unpickles, so it must trust the sender."""

    def __init__(self) -> None:
        self._parts: dict[int, object] = {}

    def take(self, piece: bytes) -> Payload[Any] | None:
        """Read the next pickle. Return the payload if that completes it."""
        label, contents = _Unpickler(BytesIO(piece), self._parts).load()
        if isinstance(label, int):
            self._parts[label] = contents
            return None
        self._parts = {key: self._parts[key] for key in label}
        return Payload(contents)


class _Pickler(pickle.Pickler):
    """A pickler that writes only the id of a part that has already been sent."""

    def __init__(self, buffer: BytesIO, sent: Mapping[int, object]) -> None:
        super().__init__(buffer)
        self._sent = sent

    def persistent_id(self, obj: object) -> int | None:
        return id(obj) if id(obj) in self._sent else None

    def reducer_override(self, obj: object) -> Any:
        """Reduce an integration's own types to built-in ones."""
        if f"{type(obj).__module__}.".startswith(_SHARED) or isinstance(obj, type):
            return NotImplemented
        if isinstance(obj, Enum):
            return _itself, (obj.value,)
        if isinstance(obj, Mapping):
            return dict, ([*obj.items()],)
        for plain in _PLAIN:
            if isinstance(obj, plain):
                return plain, (plain(obj),)
        return str, (f"{getattr(obj, 'template', obj)}",)


class _Unpickler(pickle.Unpickler):
    """An unpickler that resolves the ids of parts that arrived earlier."""

    def __init__(self, buffer: BytesIO, parts: Mapping[int, object]) -> None:
        super().__init__(buffer)
        self._parts = parts

    def persistent_load(self, pid: int) -> object:
        return self._parts[pid]


def _itself[T](value: T) -> T:
    return value
