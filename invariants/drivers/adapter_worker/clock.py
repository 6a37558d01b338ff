"""Holds the wall clock at the world's time, for adapters that read it."""

from __future__ import annotations

import importlib
import sys
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo


class Clock:
    def __init__(self, harness_libraries: str | None) -> None:
        """Uses this interpreter's time-machine, or else the harness's, which is given if the Python versions agree."""
        self._machine: Any = None
        self._traveller: Any = None
        self._last: tuple[datetime, str] | None = None
        path = list(sys.path)
        sys.path += filter(None, [harness_libraries])
        # It would import pytest for a plug-in, which doubles the worker's start-up.
        sys.modules["pytest"] = None  # type: ignore[assignment]
        try:
            self._machine = importlib.import_module("time_machine")
        except ImportError:
            pass
        finally:
            del sys.modules["pytest"]
            sys.path[:] = path

    @property
    def available(self) -> bool:
        return self._machine is not None

    def set(self, now: str, zone: str) -> datetime:
        instant = datetime.fromisoformat(now)  # at a fixed offset, so that a difference is one of real time
        moment = instant.astimezone(ZoneInfo(zone))
        if self._last and self._last[1] == zone:
            self._traveller.shift(instant - self._last[0])  # moving would read the zone's file again
        elif self._last:
            self._traveller.move_to(moment)
        elif self._machine is not None:
            self._traveller = self._machine.travel(moment, tick=False).start()
        self._last = self._traveller and (instant, zone)
        return moment
