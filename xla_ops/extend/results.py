"""The base of the results that have named fields."""

import inspect
from collections.abc import Iterable, Iterator
from typing import ClassVar, NoReturn, Self, dataclass_transform

from xla_ops.extend.arrays import Array


@dataclass_transform()
class NamedResult:
    """It unpacks as a named tuple does, but is none: `boxes[result]` would index an axis by each
    of a tuple's fields."""

    _fields: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        cls._fields += tuple(inspect.get_annotations(cls))
        cls.__match_args__ = cls._fields  # type: ignore[attr-defined, misc]
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        cls.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
            [inspect.Parameter(name, kind) for name in cls._fields]
        )

    def __new__(cls, *values: Array, **named: Array) -> Self:
        result = object.__new__(cls)
        # A pickle of a named tuple, as earlier releases wrote it, calls nothing but this.
        for name, value in zip(cls._fields, values, strict=False):
            setattr(result, name, value)
        return result

    def __init__(self, *values: Array, **named: Array) -> None:
        rest = self._fields[len(values) :]
        if len(values) > len(self._fields) or set(named) != set(rest):
            raise TypeError(f"{type(self).__name__} takes {', '.join(self._fields)}")
        for name in rest:
            setattr(self, name, named[name])

    def __iter__(self) -> Iterator[Array]:
        return iter([getattr(self, name) for name in self._fields])

    def __getitem__(self, place: int) -> Array:
        if isinstance(place, slice):  # `boxes[kept[:100]]` would index by a tuple of fields.
            raise self._misuse()
        return tuple(self)[place]

    def __len__(self) -> NoReturn:
        """It would pass for a count of boxes, and PyTorch indexes by any short sequence."""
        raise self._misuse()

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in self._asdict().items())
        return f"{type(self).__name__}({fields})"

    @classmethod
    def _make(cls, values: Iterable[Array]) -> Self:
        return cls(*values)

    def _asdict(self) -> dict[str, Array]:
        return dict(zip(self._fields, self, strict=True))

    def _replace(self, **changes: Array) -> Self:
        return type(self)(**self._asdict() | changes)

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise self._misuse()

    def _misuse(self) -> TypeError:
        advice = "Gather with its take(array)" if hasattr(self, "take") else "Use those fields"
        return TypeError(
            f"{type(self).__name__} is no index and no array: it holds"
            f" ({', '.join(self._fields)}), which are padded. {advice}"
        )
