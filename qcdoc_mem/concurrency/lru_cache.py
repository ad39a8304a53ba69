"""A small cache of the most recently used things."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

_K = TypeVar("_K", bound=Hashable)
_V = TypeVar("_V")


class LruCache(Generic[_K, _V]):
    """Unlike `functools.lru_cache`, it gives every thread the same value for a key, and can drop chosen keys."""

    def __init__(self, size: int, make: Callable[[_K], _V], release: Callable[[_V], object] = id) -> None:
        self._size, self._make, self._release = size, make, release
        self._items: OrderedDict[_K, _V] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: _K) -> _V:
        """Return the value for `key`, making it if need be."""
        with self._lock:
            if key not in self._items:
                self._items[key] = self._make(key)
                if len(self._items) > self._size:
                    self._release(self._items.popitem(last=False)[1])
            self._items.move_to_end(key)
            return self._items[key]

    def put(self, key: _K, value: _V) -> None:
        """Set the value for `key`."""
        with self._lock:
            self._items[key] = value
            self._items.move_to_end(key)
            if len(self._items) > self._size:
                self._release(self._items.popitem(last=False)[1])

    def pop(self, key: _K) -> _V | None:
        """Remove and return the value for `key`, if there is one."""
        with self._lock:
            return self._items.pop(key, None)

    def values(self) -> list[_V]:
        """Return what is cached."""
        with self._lock:
            return list(self._items.values())

    def drop_where(self, chosen: Callable[[_K], bool]) -> None:
        """Forget the keys for which `chosen` is true."""
        with self._lock:
            for key in list(filter(chosen, self._items)):
                self._release(self._items.pop(key))
