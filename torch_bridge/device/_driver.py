"""Devices, streams and events: what the C++ guard and hooks forward to."""

import collections
import contextlib
import itertools
import threading
import time
from collections.abc import Iterable, Sequence
from typing import Any

import jax

_POOL_SIZE = 32
# A jax.Array, whose stub lacks `is_ready`.
Token = Any


class Work:
    """Computations that may be unfinished, each known by a tiny result of its own."""

    def __init__(self, tokens: Iterable[Token] = ()) -> None:
        self._tokens = collections.deque(tokens)
        self._lock = threading.Lock()

    def add(self, *tokens: Token) -> None:
        with self._lock:
            while self._tokens and self._tokens[0].is_ready():
                self._tokens.popleft()
            self._tokens.extend(tokens)

    def unfinished(self) -> list[Token]:
        with self._lock:
            return [token for token in self._tokens if not token.is_ready()]

    def wait(self) -> None:
        jax.block_until_ready(self.unfinished())


class Event(Work):
    def __init__(self, tokens: Sequence[Token], is_timed: bool) -> None:
        super().__init__(tokens)
        self._finished_at = time.perf_counter_ns()
        self._watcher = None
        if is_timed and tokens:
            self._watcher = threading.Thread(target=self._note_finish, daemon=False)
            self._watcher.start()

    def _note_finish(self) -> None:
        with contextlib.suppress(jax.errors.JaxRuntimeError):  # Whoever reads the result gets it.
            self.wait()
        self._finished_at = time.perf_counter_ns()

    def finished_at(self) -> int:
        if self._watcher:
            self._watcher.join()
        return self._finished_at


class _Current(threading.local):
    def __init__(self) -> None:
        self.device = 0
        self.streams: dict[int, int] = {}


class Driver:
    """Each entry takes and gives integers. Device -1 is the current. Stream 0 is the default."""

    def __init__(self, devices: Sequence[jax.Device]) -> None:
        self.devices = devices
        self._current = _Current()
        self._streams = [[Work() for _ in range(1 + _POOL_SIZE)] for _ in devices]
        self._pool_turns = [itertools.cycle(range(1, 1 + _POOL_SIZE)) for _ in devices]
        self._events: dict[int, Event] = {}
        self._event_ids = itertools.count(1)
        self._used: set[int] = set()

    def launched(self, device: int, token: Token) -> None:
        self._streams[device][self._current.streams.get(device, 0)].add(token)

    def device_count(self) -> int:
        return len(self.devices)

    def resolve_device(self, device: int) -> int:
        """Called for each new tensor, generator and stream, so it marks the device as in use."""
        if device == -1:
            device = self._current.device
        elif not 0 <= device < len(self.devices):
            raise RuntimeError(
                f"there is no device jax:{device}: JAX has {len(self.devices)}"
                f" ({self.devices[0].platform})"
            )
        self._used.add(device)
        return device

    def has_primary_context(self, device: int) -> bool:
        return device in self._used

    def get_device(self) -> int:
        return self._current.device

    def set_device(self, device: int) -> None:
        self._current.device = self.resolve_device(device)

    def exchange_device(self, device: int) -> int:
        previous = self._current.device
        self._current.device = self.resolve_device(device)
        return previous

    def synchronize_device(self, device: int) -> None:
        for stream in self._streams[self.resolve_device(device)]:
            stream.wait()

    def _stream(self, device: int, stream: int) -> Work:
        if not 0 <= stream <= _POOL_SIZE:
            raise RuntimeError(f"there is no stream {stream} on jax:{device}")
        return self._streams[self.resolve_device(device)][stream]

    def get_stream(self, device: int) -> int:
        return self._current.streams.get(self.resolve_device(device), 0)

    def get_default_stream(self, device: int) -> int:
        self.resolve_device(device)
        return 0

    def get_stream_from_pool(self, device: int, priority: int) -> int:
        return next(self._pool_turns[self.resolve_device(device)])

    # As on CUDA. PyTorch never says when it has done with a stream.
    get_new_stream = get_stream_from_pool

    def exchange_stream(self, device: int, stream: int) -> int:
        self._stream(device, stream)
        previous = self._current.streams.get(device, 0)
        self._current.streams[device] = stream
        return previous

    def query_stream(self, device: int, stream: int) -> bool:
        return not self._stream(device, stream).unfinished()

    def synchronize_stream(self, device: int, stream: int) -> None:
        self._stream(device, stream).wait()

    def record_stream(self, device: int, stream: int) -> None:
        """JAX itself keeps an array for as long as any computation reads it."""
        self._stream(device, stream)

    def record_event(self, event: int, device: int, stream: int, is_timed: int) -> int:
        """Event 0 asks for a new one."""
        event = event or next(self._event_ids)
        self._events[event] = Event(self._stream(device, stream).unfinished(), bool(is_timed))
        return event

    def block_stream(self, event: int, device: int, stream: int) -> None:
        work = self._stream(device, stream)
        known = {id(token) for token in work.unfinished()}
        work.add(*(token for token in self._events[event].unfinished() if id(token) not in known))

    def query_event(self, event: int) -> bool:
        return not self._events[event].unfinished()

    def synchronize_event(self, event: int) -> None:
        self._events[event].wait()

    def elapsed_nanoseconds(self, start: int, end: int) -> int:
        return self._events[end].finished_at() - self._events[start].finished_at()

    def destroy_event(self, event: int) -> None:
        del self._events[event]


class _Unraisable:
    """Python reports what a finaliser raises to `sys.unraisablehook`."""

    def __init__(self, error: BaseException) -> None:
        self.error = error

    def __del__(self) -> None:
        raise self.error


def call_entry(driver: Driver, entry: str, args: Sequence[int], may_raise: bool) -> int:
    try:
        if (function := getattr(driver, entry, None)) is None:
            raise NotImplementedError(f"the driver of the jax device has no entry {entry!r}")
        return int(function(*args) or 0)
    except BaseException as error:
        if may_raise:
            raise
        _Unraisable(error)
        return 0
