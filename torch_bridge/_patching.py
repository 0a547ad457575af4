"""Changes other libraries for a while."""

import contextlib
import functools
from collections.abc import Callable, Iterator

# An object, the name of an attribute, and its new value.
Patch = tuple[object, str, object]


def patch(owner: object, name: str, value: object) -> Callable[[], None]:
    """Sets an attribute, and gives the function that undoes that."""
    if name in vars(owner):
        undo = functools.partial(setattr, owner, name, vars(owner)[name])
    else:
        undo = functools.partial(delattr, owner, name)
    setattr(owner, name, value)
    return undo


@contextlib.contextmanager
def patched(*patches: Patch) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for each in patches:
            stack.callback(patch(*each))
        yield


class Proxy:
    """It has the attributes of another object, except for those that it is given."""

    def __init__(self, original: object, /, **overrides: object) -> None:
        vars(self).update(overrides)
        self._original = original

    def __getattr__(self, name: str) -> object:
        return getattr(self._original, name)
