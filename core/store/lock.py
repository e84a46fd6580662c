"""One writer of a store's records at a time. A holder that dies leaves nothing to clean up."""

import json
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from stereoroto.core.base.errors import InputError
from stereoroto.core.store.keys import Keys

LOCK_KEY = "run.lock"
_BEAT, _SILENCE = 1.0, 15.0
"""Seconds between a lease's renewals, and of the silence after which its holder is taken for dead."""
_leases: dict[str, str] = {}
"""The holder's name for each store whose lease this process has taken."""


class StoreBusyError(InputError):
    def __init__(self, location: str, host: str | None = None) -> None:
        where = f" on {host}" if host else ""
        super().__init__(f"Another run{where} is at work on the store {location}; wait for it to end, or stop it.")


class LeaseLostError(InputError):
    def __init__(self, location: str) -> None:
        super().__init__(f"This run was cut off from the store {location}, and another has taken it over.")


def check_held(location: str) -> None:
    """Raise LeaseLostError if this process took a store's lease, and it is no longer its own."""
    if location in _leases and _lease_of(Keys(location)).get("holder") != _leases[location]:
        raise LeaseLostError(location)


def _lease_of(keys: Keys) -> dict[str, str]:
    return json.loads(keys.read(LOCK_KEY) or "{}")


@contextmanager
def holding(location: str) -> Iterator[None]:
    """Hold a store's lock. Raises StoreBusyError while another holder lives."""
    with (_lease if "://" in location else _file_lock)(location):
        yield


class SharedHold:
    """A store's lock, held for as long as any thread of this process wants it. They must keep to different shots."""

    def __init__(self, location: str) -> None:
        self._location, self._count, self._held, self._guard = location, 0, ExitStack(), threading.Lock()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._guard:
            if not self._count:
                self._held.enter_context(holding(self._location))
            self._count += 1
        try:
            yield
        finally:
            with self._guard:
                self._count -= 1
                if not self._count:
                    self._held.close()


@contextmanager
def writable(location: str) -> Iterator[None]:
    """Turn a failure to write to the store into an InputError."""
    try:
        yield
    except OSError as error:
        raise InputError(f"The store {location} cannot be written: {error.strerror or error}.") from error


@contextmanager
def _file_lock(location: str) -> Iterator[None]:
    """Hold a lock on a local file, which the kernel releases when its process ends."""
    lock = FileLock(Path(location, LOCK_KEY), blocking=False, thread_local=False)
    with writable(location):
        try:
            lock.acquire()
        except Timeout:
            raise StoreBusyError(location) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _lease(location: str) -> Iterator[None]:
    """Hold a lease on an object store, which has no locks.

    The holder keeps changing a key and anyone else watches it, so no clocks need agree.
    """
    keys, holder, ended = Keys(location), uuid.uuid4().hex, threading.Event()

    def renew() -> None:
        lease = {"holder": holder, "host": socket.gethostname(), "beat": time.monotonic()}
        keys.write(LOCK_KEY, json.dumps(lease).encode())

    def keep() -> None:
        while not ended.wait(_BEAT):
            with suppress(OSError, LeaseLostError):
                check_held(location)
                renew()

    with writable(location):
        seen, deadline = keys.read(LOCK_KEY), time.monotonic() + _SILENCE
        while seen and time.monotonic() < deadline:
            time.sleep(_BEAT)
            before, seen = seen, keys.read(LOCK_KEY)
            if seen and seen != before:
                raise StoreBusyError(location, json.loads(seen)["host"])
        # Of two that start together, the one that wrote last goes on.
        renew()
        time.sleep(_BEAT)
        if (lease := _lease_of(keys)).get("holder") != holder:
            raise StoreBusyError(location, lease.get("host"))
    keeper = threading.Thread(target=keep, daemon=True)
    _leases[location] = holder
    keeper.start()
    try:
        yield
    finally:
        ended.set()
        keeper.join()
        with suppress(OSError, LeaseLostError):
            check_held(location)
            keys.remove_file(LOCK_KEY)
        _leases.pop(location, None)
