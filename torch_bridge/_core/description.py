"""The text in which an exported node says how to call its handler. ffi/adapters/node.cc reads it.

It is entries such as `result type=float32 shape=?,7,7`, with a semicolon between them. Stored
models hold it, so what is here never changes its meaning.

    operand   type; order, if its axes lie in another; as, if the handler reads its bits otherwise
    result    type; shape, in the order of memory and with ? for a size that the graph computes;
              order; alias, the operand that it starts as
    scalar, array, string   an attribute: its name, its type, and its bytes in hexadecimal
    platform  name, unless that is cpu
    foreign   for another package's handler: its operator's namespace, its library and its symbol
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from xla_ops_ffi import Attribute

Fields = dict[str, str]


def entry(kind: str, **fields: object) -> str:
    """A field that is None is left out."""
    given = {name: x for name, x in fields.items() if x is not None}
    texts = (",".join(map(str, x)) if isinstance(x, (list, tuple)) else x for x in given.values())
    return " ".join([kind, *(f"{name}={x}" for name, x in zip(given, texts, strict=True))])


def attribute_entry(name: str, value: Attribute) -> str:
    if isinstance(value, str):
        return entry("string", name=name, bytes=value.encode().hex())
    array = np.asarray(value)
    kind = "array" if isinstance(value, np.ndarray) else "scalar"
    return entry(kind, name=name, type=array.dtype.name, bytes=array.tobytes().hex())


def joined(entries: Iterable[str]) -> str:
    return ";".join(entries)


def entries_of(description: str, kind: str) -> list[Fields]:
    each = (text.split(" ") for text in description.split(";"))
    return [dict(x.split("=", 1) for x in fields) for first, *fields in each if first == kind]


def numbers_in(text: str) -> list[int | None]:
    return [None if x == "?" else int(x) for x in text.split(",") if x]


def attributes_in(description: str) -> dict[str, Attribute]:
    found: dict[str, Attribute] = {}
    for kind in ("scalar", "array", "string"):
        for fields in entries_of(description, kind):
            held = bytes.fromhex(fields["bytes"])
            value = held if kind == "string" else np.frombuffer(held, fields["type"])
            found[fields["name"]] = value[0] if kind == "scalar" else value
    return found
