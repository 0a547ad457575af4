"""A table that others can follow."""

from collections.abc import Callable
from typing import TypeVar

Key = TypeVar("Key")
Entry = TypeVar("Entry")


class Registry(dict[Key, Entry]):
    def __init__(self) -> None:
        self._followers: list[Callable[[Entry], object]] = []

    def add(self, key: Key, entry: Entry) -> None:
        self[key] = entry
        for follower in self._followers:
            follower(entry)

    def follow(self, follower: Callable[[Entry], object]) -> None:
        """Tells it of each entry, now and later."""
        self._followers.append(follower)
        for entry in [*self.values()]:
            follower(entry)
