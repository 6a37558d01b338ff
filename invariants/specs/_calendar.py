"""The day on which a turn counts. It is the local date, unless the clock has gone back to a day that may be closed."""

from datetime import date

from invariants.api import Event
from invariants.steps import Chat


def is_own(chat: Chat) -> bool:
    """The person sent it themselves."""
    return chat.speaker is None and not chat.automated


class Calendar:
    """The dates that the system has been shown in one install."""

    def __init__(self) -> None:
        self.earliest, self.latest = date.max, date.min
        self.opened = date.min  # the latest day that it must have opened
        self._maybe_open: set[date] = set()

    def show(self, event: Event) -> None:
        if event.outcome or event.views:
            today = event.now.date()
            self.earliest, self.latest = min(self.earliest, today), max(self.latest, today)
            if today >= self.opened:
                self._maybe_open.add(today)

    def open(self, today: date) -> None:
        if today > self.opened:
            self.opened = today
            self._maybe_open = {day for day in self._maybe_open if day >= today}

    def open_days(self, today: date) -> set[date]:
        """Those of which one is the open day, during a turn that is sent today."""
        return {today} if today == self.latest else {day for day in self._maybe_open if day >= today}
