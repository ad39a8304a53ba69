"""A thread-safe cache that keeps the most recently used values."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

_K = TypeVar("_K", bound=Hashable)
_V = TypeVar("_V")


class LruCache(Generic[_K, _V]):
    """A cache of limited size, which evicts the least recently used key when it is full.

    Unlike `functools.lru_cache`, it gives every thread the same value for a key, and it can drop chosen keys.

    Args:
        size: The most keys to keep.
        make: Builds the value for a missing key. It runs under the cache's lock, so it should be quick.
        release: Called with each value that is evicted or dropped, also under the lock.
    """

    def __init__(self, size: int, make: Callable[[_K], _V], release: Callable[[_V], object] | None = None) -> None:
        self._size = size
        self._make = make
        self._release = release
        self._items: OrderedDict[_K, _V] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: _K) -> _V:
        """Return the value for `key`, building it first if it is missing."""
        with self._lock:
            if key not in self._items:
                self._items[key] = self._make(key)
                self._evict_if_full()
            self._items.move_to_end(key)
            return self._items[key]

    def put(self, key: _K, value: _V) -> None:
        """Set the value for `key`. A value that this replaces is not released."""
        with self._lock:
            self._items[key] = value
            self._items.move_to_end(key)
            self._evict_if_full()

    def pop(self, key: _K) -> _V | None:
        """Remove the value for `key` and return it without releasing it, or return None if there is none."""
        with self._lock:
            return self._items.pop(key, None)

    def values(self) -> list[_V]:
        """Return the cached values, the least recently used first."""
        with self._lock:
            return list(self._items.values())

    def drop_where(self, should_drop: Callable[[_K], bool]) -> None:
        """Remove and release the value of each key for which `should_drop` is true."""
        with self._lock:
            keys = [key for key in self._items if should_drop(key)]
            for key in keys:
                self._drop(key)

    def _evict_if_full(self) -> None:
        if len(self._items) > self._size:
            oldest_key = next(iter(self._items))
            self._drop(oldest_key)

    def _drop(self, key: _K) -> None:
        value = self._items.pop(key)
        if self._release:
            self._release(value)
