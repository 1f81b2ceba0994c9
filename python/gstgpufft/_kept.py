"""The pipelines that wait for a function's next call. A call takes its own out, so threads share
none. They are bounded in number, in size and in time."""

from __future__ import annotations

import atexit
import contextlib
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from ._errors import Error

MOST_PIPELINES = 8
MOST_SAMPLES = 2**26  # in the frames of them all
MOST_IDLE_SECONDS = 10.0


class Entry(NamedTuple):
    key: object
    runner: Any  # has `samples` and `close`
    since: float


_entries: list[Entry] = []  # the oldest first
_timer: threading.Timer | None = None  # runs while there are any
_lock = threading.Lock()  # covers those two
# So that the program does not end while the timer's thread is closing a pipeline.
_closing = threading.RLock()


def take(key: object) -> Any:
    """A runner that was kept under an equal key, or None."""
    with _lock:
        for index in range(len(_entries) - 1, -1, -1):
            if _entries[index].key == key:
                return _entries.pop(index).runner
    return None


def keep(key: object, runner: Any) -> None:
    with _lock:
        _entries.append(Entry(key, runner, time.monotonic()))
        if _timer is None:
            _start_timer()
        is_over = len(_entries) > 1 and _are_too_many()
    if is_over:
        _close_oldest_while(_are_too_many)


def close_all() -> None:
    _close_oldest_while(lambda: True)


def _are_too_many() -> bool:
    samples = sum([entry.runner.samples for entry in _entries])
    return len(_entries) > MOST_PIPELINES or samples > MOST_SAMPLES


def _close_oldest_while(condition: Callable[[], bool]) -> None:
    with _closing:
        while True:
            with _lock:
                if not _entries or not condition():
                    return
                oldest = _entries.pop(0)
            # Its calls have returned, and a device's fault will show in the next one.
            with contextlib.suppress(Error):
                oldest.runner.close()


def _seconds_left() -> float:
    return _entries[0].since + MOST_IDLE_SECONDS - time.monotonic()


def _start_timer() -> None:
    global _timer
    _timer = threading.Timer(_seconds_left(), _close_idle)
    _timer.daemon = True
    _timer.start()


def _close_idle() -> None:
    global _timer
    _close_oldest_while(lambda: _seconds_left() <= 0)
    with _lock:
        _timer = None
        if _entries:
            _start_timer()


atexit.register(close_all)
