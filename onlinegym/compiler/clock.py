"""Clocks that stand still while their thread compiles, or waits for another that does."""

import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from numba.core import event


class _Clock(event.Listener, threading.local):
    depth, began, paused = 0, 0.0, 0.0

    def __init__(self, now: Callable[[], float]) -> None:
        self.now = now

    def on_start(self, _: Any) -> None:
        self.depth += 1
        self.began = self.now() if self.depth == 1 else self.began

    def on_end(self, _: Any) -> None:
        self.depth -= 1
        self.paused += self.now() - self.began if self.depth == 0 else 0.0

    def __call__(self) -> float:
        return self.now() - self.paused


wall_clock = _Clock(time.perf_counter)
# This one leaves out waits for the GIL and for a core. On Windows its ticks would be too coarse.
thread_clock = _Clock(time.perf_counter if sys.platform == "win32" else time.thread_time)
for clock in (wall_clock, thread_clock):
    event.register("numba:compiler_lock", clock)
