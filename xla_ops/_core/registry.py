"""Every operator there is."""

from collections.abc import Callable
from typing import Any

from xla_ops._core.operator import Operator


class Registry:
    def __init__(self) -> None:
        self.operators: dict[str, Operator] = {}
        # By their `torch.ops` objects, once `torch_bridge` has defined them.
        self.overloads: dict[Any, Any] = {}
        self._followers: list[Callable[[Any], None]] = []

    def add(self, operator: Operator) -> Operator:
        self.operators[operator.name] = operator
        return operator

    def add_overload(self, overload: Any) -> None:
        self.overloads[overload.op] = overload
        for follower in self._followers:
            follower(overload)

    def follow(self, follower: Callable[[Any], None]) -> None:
        """Tells it of each overload, now and later. That is for tables which users may edit."""
        self._followers.append(follower)
        for overload in self.overloads.values():
            follower(overload)


registry = Registry()
