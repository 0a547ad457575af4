"""A table that others can follow."""

from collections.abc import Callable
from typing import TypeVar

from xla_ops.extend.operator import Operator

Key = TypeVar("Key")
Entry = TypeVar("Entry")


class Registry(dict[Key, Entry]):
    def __init__(self) -> None:
        self._followers: list[Callable[[Entry], object]] = []

    def add(self, key: Key, entry: Entry) -> None:
        """Unless a follower raises."""
        for follower in self._followers:
            follower(entry)
        self[key] = entry

    def follow(self, follower: Callable[[Entry], object]) -> None:
        """Tells it of each entry, now and later."""
        self._followers.append(follower)
        for entry in [*self.values()]:
            follower(entry)


# What other packages have defined, by name.
definitions: Registry[str, Operator] = Registry()
